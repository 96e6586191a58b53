#include "coordinator/tables/tables.h"
#include "tests/sim/history.h"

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

Task<Status> define_at(Tables tables, bool with_second_index) {
  Schema schema{.deletes_kept = nanos_per_day};
  schema.columns = {{.name = "id"},
                    {.name = "number",
                     .type = FieldType::integer,
                     .index = with_second_index ? IndexState::filling : IndexState::none},
                    {.name = "tag", .type = FieldType::integer, .index = IndexState::filling},
                    {.name = "total", .type = FieldType::counter}};
  co_return co_await tables.define("things", std::move(schema), false);
}

Task<Status> write_record_at(Tables tables, RecordChange change) {
  CO_TRY_ASSIGN(const CatalogPtr table, tables.open("things"));
  std::vector<RecordChange> changes{std::move(change)};
  ChangeOptions options;
  CO_TRY_ASSIGN(const auto outcomes, co_await tables.write(table, std::move(changes), std::move(options)));
  if (outcomes.front().verdict == ChangeOutcome::Verdict::rejected)
    co_return Error{outcomes.front().code, outcomes.front().reason};
  co_return ok;
}

Task<Result<Shown>> find_at(Tables tables, Filter filter, FieldId field) {
  CO_TRY_ASSIGN(const CatalogPtr table, tables.open("things"));
  RecordQuery query{.question = {{std::move(filter)}}};
  CO_TRY_ASSIGN(const RecordPage page, co_await tables.find(table, std::move(query)));
  Shown shown;
  for (const FoundRecord& found : page.records) {
    CO_TRY_ASSIGN(const Record state, Record::parse(found.state));
    shown[found.id] = integer_of(state.value(field)).value_or(0);
  }
  co_return shown;
}

// A write's time and its number are its index, so the greatest must win. One index is there from the start, and another
// comes and goes.
class TableRecords final : public Checked {
 public:
  using Checked::Checked;

  Task<> step() override {
    const std::uint64_t choice = world_.below(24);
    auto task = !defined_ || choice == 0 ? define() : choice < 10 ? write() : choice < 14 ? increment() : read(false);
    co_await task;
  }

  Task<> audit() override {
    for (int times = 0; times < 8 && defined_; ++times) co_await read(true);
  }

 private:
  struct Write : Attempt {
    std::string id;
    bool deletes = false;
  };

  template <class Request>
  auto ask(Request request) {
    return cluster_.ask(cluster_.any_ready(),
                        [request](Node& node, std::size_t loop) { return request(Tables(node.coordinator(loop))); });
  }

  Task<> define() {
    auto request = ask([second = world_.one_in(2)](Tables tables) { return define_at(tables, second); });
    const Status done = co_await request;
    defined_ = defined_ || done;
  }

  Task<> write() {
    const auto index = std::ssize(writes_);
    writes_.push_back({{world_.now()}, std::to_string(world_.below(record_count)), world_.one_in(5)});
    const RecordChange change{writes_.back().id,
                              writes_.back().deletes ? RecordChange::Action::remove : RecordChange::Action::upsert,
                              {{number, {}, integer_value(index)}, {tag, {}, integer_value(index % tags)}},
                              index + 1};
    auto request = ask([change](Tables tables) { return write_record_at(tables, change); });
    const Status done = co_await request;
    world_.trace("record {} write {}: {}", change.id, index, done ? "done" : done.error().message);
    writes_[index].finish(done, world_.now(), verdict_);
  }

  Task<> increment() {
    const std::size_t index = increments_.size();
    increments_.push_back({world_.now()});
    const RecordChange change{
        counted, RecordChange::Action::upsert, {{total, FieldEdit::Verb::increment, integer_value(1)}}};
    auto request = ask([change](Tables tables) { return write_record_at(tables, change); });
    const Status done = co_await request;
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
    auto request = ask([filter, kind](Tables tables) { return find_at(tables, filter, kind == 0 ? total : number); });
    auto shown = co_await request;
    if (!shown && must_succeed) violation("a healthy cluster failed a query: {}", shown.error().message);
    if (!shown) co_return;
    ++verdict_.reads;
    for (std::size_t id = 0; id < record_count && kind != 0; ++id) {
      check(std::to_string(id), *shown, begun, [&](std::int64_t index) { return kind == 1 || index % tags == chosen; });
    }
    const auto least = std::ranges::count_if(increments_, [&](const Attempt& each) { return each.done_before(begun); });
    const auto most = std::ranges::count(increments_, false, &Attempt::refused);
    if (const std::int64_t sum = (*shown)[counted]; kind == 0 && (sum < least || sum > most)) {
      violation("a record's counter is {}, and not from {} to {}", sum, least, most);
    }
  }

  bool defined_ = false;
  std::vector<Write> writes_;
  std::vector<Attempt> increments_;
};

}  // namespace

std::unique_ptr<Workload> table_records(Cluster& cluster, Verdict& verdict) {
  return std::make_unique<TableRecords>(cluster, verdict);
}

}  // namespace dendro::sim
