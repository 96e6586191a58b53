#include <algorithm>

#include "tests/sim/table_workload.h"

namespace dendro::sim {
namespace {

constexpr FieldId set_field = first_field + 1;
constexpr FieldId list_field = first_field + 2;
constexpr std::size_t elements_per_change = 4;
constexpr Nanos change_interval = 60 * nanos_per_second;
const char* const dated_id = "dated";
const char* const undated_id = "undated";

// Each change adds elements of its own to both the set and the list of a record, or removes those of an earlier change.
// The writers of one record give their times, a minute apart, and some are far back. The other takes the cluster's
// time. In some storms a removal also names many elements that were never there, so that the record comes to forget
// some.
class TableCollections final : public TableWorkload {
 public:
  explicit TableCollections(Cluster& cluster) : TableWorkload(cluster, "collections") {}

 private:
  struct Change : Attempt {
    std::string id;
    std::optional<Nanos> time;
    std::optional<std::size_t> removes;
  };

  std::vector<Field> fields() override {
    return {{.name = "set", .type = FieldType::set, .index = IndexState::filling},
            {.name = "list", .type = FieldType::list}};
  }

  Task<> use_table() override {
    const std::uint64_t choice = world_.below(8);
    if (choice < 4 || changes_.empty()) return race(1 + world_.below(3));
    const std::size_t earlier = world_.below(changes_.size());
    const Change& chosen = changes_[earlier];
    const bool removable = !chosen.removes && chosen.done_before(world_.now());
    if (choice < 6 && removable) return remove(earlier);
    return world_.one_in(2) ? read(chosen.id, false) : look_up(earlier);
  }

  Task<> audit_table() override {
    co_await read(dated_id, true);
    co_await read(undated_id, true);
  }

  static std::string element_of(std::size_t change, std::size_t which) {
    return text_value(std::to_string(change * elements_per_change + which));
  }

  Task<> race(std::size_t writers) {
    const bool dated = !world_.one_in(3);
    TaskGroup<Status> running(world_.scope);
    for (std::size_t writer = 0; writer < writers; ++writer)
      running.start(write(dated ? dated_id : undated_id, std::nullopt));
    while (running.running() > 0) static_cast<void>(co_await running.next());
  }

  Task<> remove(std::size_t added) { static_cast<void>(co_await write(changes_[added].id, added)); }

  Task<Status> write(std::string id, std::optional<std::size_t> removes) {
    const std::size_t index = changes_.size();
    std::optional<Nanos> time;
    const std::size_t minute = !removes && world_.one_in(4) ? world_.below(index + 1) : index;
    if (id == dated_id) time = static_cast<Nanos>(minute + 1) * change_interval + static_cast<Nanos>(index);
    changes_.push_back({{world_.now()}, id, time, removes});

    std::vector<std::string> elements(elements_per_change);
    for (std::size_t which = 0; which < elements.size(); ++which)
      elements[which] = element_of(removes.value_or(index), which);
    for (std::size_t stranger = 0; removes && forgets_ && stranger < 100; ++stranger)
      elements.push_back(text_value(fmt::format("{}-{}", index, stranger)));
    const std::string value = collection_value({elements.begin(), elements.end()});
    const auto verb = removes ? FieldEdit::Verb::remove : FieldEdit::Verb::add;
    const RecordChange change{
        id, RecordChange::Action::upsert, {{set_field, verb, value}, {list_field, verb, value}}, time};
    const Status done = co_await change_record(change);
    world_.trace("collection {} change {} {} {} since {} ns: {}", id, index, removes ? "removes" : "adds",
                 removes.value_or(index), changes_[index].begun.count(), done ? "done" : done.error().message);
    changes_[index].finish(done, world_.now(), verdict_);
    co_return done;
  }

  bool must_show(std::size_t added, Duration begun) const {
    const auto may_remove = [&](const Change& other) { return other.removes == added && !other.refused; };
    return !changes_[added].removes && changes_[added].done_before(begun) && std::ranges::none_of(changes_, may_remove);
  }

  bool may_show(std::size_t added, Duration begun) const {
    const auto has_removed = [&](const Change& other) { return other.removes == added && other.done_before(begun); };
    return !changes_[added].removes && !changes_[added].refused && std::ranges::none_of(changes_, has_removed);
  }

  // The change that added each element, in the order shown.
  static std::vector<std::size_t> changes_in(std::string_view collection) {
    std::vector<std::size_t> changes;
    for (const std::string_view element : terms_of(collection))
      changes.push_back(std::stoul(std::string(text_of(element).value_or(""))) / elements_per_change);
    return changes;
  }

  void check_elements(const std::string& id, const char* what, const std::vector<std::size_t>& shown, Duration begun) {
    for (std::size_t index = 0; index < changes_.size(); ++index) {
      const auto count = static_cast<std::size_t>(std::ranges::count(shown, index));
      const bool own = changes_[index].id == id;
      if (count != 0 && count != elements_per_change)
        violation("the {} of {} has {} elements of change {}", what, id, count, index);
      if (count == 0 && own && must_show(index, begun)) violation("the {} of {} has lost change {}", what, id, index);
      if (count != 0 && !(own && may_show(index, begun)))
        violation("the {} of {} shows change {}, which was refused or removed", what, id, index);
    }
  }

  void check_order(const std::string& id, const std::vector<std::size_t>& list) {
    Duration latest_begun{};
    std::optional<Nanos> latest_time;
    for (const std::size_t index : list) {
      const Change& change = changes_.at(index);
      if (change.time ? change.time < latest_time : change.done_before(latest_begun))
        return violation("the list of {} has change {} after a later one", id, index);
      latest_begun = std::max(latest_begun, change.begun);
      latest_time = change.time;
    }
  }

  void check_record(const std::string& id, const Values& values, Duration begun) {
    const std::vector<std::size_t> list = changes_in(value_in(values, list_field));
    check_elements(id, "set", changes_in(value_in(values, set_field)), begun);
    check_elements(id, "list", list, begun);
    check_order(id, list);
  }

  Task<> read(std::string id, bool must_succeed) {
    const Duration begun = world_.now();
    const Filter by_id{first_field, Test::any_of, {text_value(id)}};
    auto found = co_await find(by_id, must_succeed);
    if (found) check_record(id, (*found)[id], begun);
  }

  // Through the set's index.
  Task<> look_up(std::size_t added) {
    const Duration begun = world_.now();
    const Filter by_element{set_field, Test::any_of, {element_of(added, world_.below(elements_per_change))}};
    const auto found = co_await find(by_element, false);
    if (!found) co_return;
    if (found->empty() ? must_show(added, begun) : !may_show(added, begun))
      violation("a query by an element of change {} finds {} records", added, found->size());
    for (const auto& [id, values] : *found) check_record(id, values, begun);
  }

  std::vector<Change> changes_;
  bool forgets_ = world_.one_in(8);
};

}  // namespace

std::unique_ptr<Workload> table_collections(Cluster& cluster) { return std::make_unique<TableCollections>(cluster); }

}  // namespace dendro::sim
