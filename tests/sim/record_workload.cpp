#include "tests/sim/table_workload.h"

namespace dendro::sim {
namespace {

constexpr std::size_t record_count = 5;
constexpr std::int64_t tags = 3;
// The fields, after the id.
constexpr FieldId number = first_field + 1;
constexpr FieldId tag = first_field + 2;
constexpr FieldId total = first_field + 3;
const char* const counted = "counted";

// By id, the record's `field`.
using Shown = std::map<std::string, std::int64_t>;

// A write's time and its number are its index, so the greatest must win. One index is there from the start, and another
// comes and goes.
class TableRecords final : public TableWorkload {
 public:
  explicit TableRecords(Cluster& cluster) : TableWorkload(cluster, "things") {}

 private:
  struct Write : Attempt {
    std::string id;
    bool deletes = false;
  };

  std::vector<Field> fields() override {
    return {{.name = "number",
             .type = FieldType::integer,
             .index = world_.one_in(2) ? IndexState::filling : IndexState::none},
            {.name = "tag", .type = FieldType::integer, .index = IndexState::filling},
            {.name = "total", .type = FieldType::counter}};
  }

  Task<> use_table() override {
    const std::uint64_t choice = world_.below(24);
    if (choice == 0) return define();
    return choice < 10 ? write() : choice < 14 ? increment() : read(false);
  }

  Task<> audit_table() override {
    for (int times = 0; times < 8; ++times) co_await read(true);
  }

  Task<> write() {
    const auto index = std::ssize(writes_);
    writes_.push_back({{world_.now()}, std::to_string(world_.below(record_count)), world_.one_in(5)});
    const RecordChange change{writes_.back().id,
                              writes_.back().deletes ? RecordChange::Action::remove : RecordChange::Action::upsert,
                              {{number, {}, integer_value(index)}, {tag, {}, integer_value(index % tags)}},
                              index + 1};
    const Status done = co_await change_record(change);
    world_.trace("record {} write {}: {}", change.id, index, done ? "done" : done.error().message);
    writes_[index].finish(done, world_.now(), verdict_);
  }

  Task<> increment() {
    const std::size_t index = increments_.size();
    increments_.push_back({world_.now()});
    const RecordChange change{
        counted, RecordChange::Action::upsert, {{total, FieldEdit::Verb::increment, integer_value(1)}}};
    const Status done = co_await change_record(change);
    increments_[index].finish(done, world_.now(), verdict_);
  }

  // `wanted` says whether the query takes what a write gave.
  void check(const std::string& id, const Shown& shown, Duration begun,
             const std::function<bool(std::int64_t)>& wanted) {
    std::int64_t settled = -1;
    bool may_be_absent = true;
    for (std::int64_t index = 0; index < std::ssize(writes_); ++index) {
      const Write& write = writes_[index];
      if (write.id != id || write.refused) continue;
      const bool hides = write.deletes || !wanted(index);
      may_be_absent = hides || (may_be_absent && !write.done_before(begun));
      if (write.done_before(begun)) settled = index;
    }
    const auto found = shown.find(id);
    if (found == shown.end()) {
      if (!may_be_absent) violation("a query missed the record {}, of write {} or later", id, settled);
    } else if (const Write& write = writes_.at(found->second);
               found->second < settled || write.refused || write.id != id || !wanted(found->second)) {
      violation("a query shows write {} of the record {}, after write {}", found->second, id, settled);
    }
  }

  Task<> read(bool must_succeed) {
    const Duration begun = world_.now();
    const std::uint64_t kind = world_.below(4);
    const auto chosen = static_cast<std::int64_t>(world_.below(tags));
    const Filter filter = kind == 0   ? Filter{first_field, Test::any_of, {text_value(counted)}}
                          : kind == 1 ? Filter{number, Test::between, {integer_value(0), integer_value(INT64_MAX)}}
                                      : Filter{tag, Test::any_of, {integer_value(chosen)}};
    const auto found = co_await find(filter, must_succeed);
    if (!found) co_return;
    Shown shown;
    for (const auto& [id, values] : *found)
      shown[id] = integer_of(value_in(values, kind == 0 ? total : number)).value_or(0);
    for (std::size_t id = 0; id < record_count && kind != 0; ++id) {
      check(std::to_string(id), shown, begun, [&](std::int64_t index) { return kind == 1 || index % tags == chosen; });
    }
    const auto least = std::ranges::count_if(increments_, [&](const Attempt& each) { return each.done_before(begun); });
    const auto most = std::ranges::count(increments_, false, &Attempt::refused);
    if (const std::int64_t sum = shown[counted]; kind == 0 && (sum < least || sum > most)) {
      violation("a record's counter is {}, and not from {} to {}", sum, least, most);
    }
  }

  std::vector<Write> writes_;
  std::vector<Attempt> increments_;
};

}  // namespace

std::unique_ptr<Workload> table_records(Cluster& cluster) { return std::make_unique<TableRecords>(cluster); }

}  // namespace dendro::sim
