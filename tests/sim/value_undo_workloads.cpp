#include "coordinator/objects/key_steps.h"
#include "storage/object/object_value.h"
#include "tests/sim/orders.h"
#include "tests/sim/table_workload.h"

namespace dendro::sim {
namespace {

constexpr const char* undone_name = "undone";  // Of the bucket, and of the table.
constexpr FieldId undone_field = first_field + 1;
constexpr std::size_t undone_ids = 6;

using ValueById = std::map<std::string, std::string>;

struct ValueOrder {
  OperationId id;
  ValueById values;  // An empty one deletes. In a bucket, none at all is a drop.
  std::optional<OperationId> undone;
};

// Operations follow one another, and each is repeated until it is done. An undo is of the newest that stands, or of the
// undo just before it.
class UndoModel {
 public:
  UndoModel(Cluster& cluster, bool is_table) : cluster_(cluster), world_(cluster.world), is_table_(is_table) {}

  bool pending() const { return order_.has_value(); }

  // `carry_out` gives a Task of a Status.
  template <class CarryOut>
  Task<> advance(CarryOut carry_out, Verdict& verdict) {
    if (!order_) co_await choose();
    if (!order_) co_return;
    const auto request = [carry_out, order = *order_](Node& node, std::size_t loop) {
      return carry_out(node.coordinator(loop), order);
    };
    const Status done = co_await cluster_.ask(cluster_.any_ready(), request);
    world_.trace("{} order {}, undoing {}, for {}: {}", is_table_ ? "table" : "bucket", order_->id.text(),
                 order_->undone.value_or(OperationId()).text(), describe(expected_),
                 done ? "done" : done.error().message);
    Attempt().finish(done, world_.now(), verdict);
    if (!done && done.error().code == Errc::unknown && !is_table_) {
      for (const auto& [key, value] : expected_) {
        if (!held_.contains(key) || held_[key] != value) add_doubtful(value);
      }
    }
    const bool reopened = co_await reopen_if_refused(cluster_, order_->id, done);
    is_split_ = is_split_ || reopened;
    if (done) conclude();
  }

  // Empty if they are right.
  std::string mismatch(const ValueById& found) {
    for (const auto& [key, value] : found) {
      if ((held_.contains(key) && held_[key] == value) || !has_doubtful(value)) continue;
      held_[key] = value;
      done_.clear();
    }
    return found == held_ ? "" : fmt::format("the values are {}, and should be {}", describe(found), describe(held_));
  }

 private:
  struct Done {
    OperationId id;
    ValueById before;
    bool is_undo = false;
  };

  Task<> choose() {
    const auto id = co_await open_order(cluster_);
    if (!id) co_return;
    order_ = {.id = *id};
    expected_ = held_;
    if (!done_.empty() && done_.back().is_undo && world_.one_in(2)) done_.pop_back();
    if (!done_.empty() && world_.one_in(2)) {
      order_->undone = done_.back().id;
      expected_ = done_.back().before;
    } else if (!is_table_ && world_.one_in(4)) {
      expected_.clear();
    } else {
      while (order_->values.empty() || !world_.one_in(3)) {
        const bool deletes = is_table_ && world_.one_in(4);
        order_->values[std::to_string(world_.below(undone_ids))] = deletes ? "" : std::to_string(++written_);
      }
      for (const auto& [key, value] : order_->values) expected_[key] = value;
      std::erase_if(expected_, [](const auto& entry) { return entry.second.empty(); });
    }
  }

  // An object's write of unknown outcome may show at any later time. Siblings are joined by "+".
  void add_doubtful(std::string_view siblings) {
    for (const auto& value : siblings_in(siblings)) doubtful_.insert(value);
  }
  bool has_doubtful(std::string_view siblings) const {
    return std::ranges::any_of(siblings_in(siblings),
                               [&](const std::string& value) { return doubtful_.contains(value); });
  }
  static std::vector<std::string> siblings_in(std::string_view text) {
    std::vector<std::string> values(1);
    for (const char each : text) each == '+' ? void(values.emplace_back()) : values.back().push_back(each);
    return values;
  }

  void conclude() {
    const bool is_undo = order_->undone && !done_.back().is_undo;
    if (order_->undone || (!done_.empty() && done_.back().is_undo)) done_.pop_back();
    done_.push_back({order_->id, std::exchange(held_, expected_), is_undo});
    if (std::exchange(is_split_, false)) done_.clear();
    order_.reset();
  }

  static std::string describe(const ValueById& values) {
    std::string text;
    for (const auto& [key, value] : values) text += fmt::format("{}={} ", key, value);
    return text;
  }

  Cluster& cluster_;
  World& world_;
  bool is_table_;
  std::optional<ValueOrder> order_;
  bool is_split_ = false;  // The order has had two ids.
  ValueById held_;
  ValueById expected_;  // Once the order is done.
  std::vector<Done> done_;
  std::set<std::string> doubtful_;
  std::size_t written_ = 0;
};

Task<Status> undo_records_at(Coordinator& coordinator, CatalogPtr table, std::string step, StepLog& log) {
  ChangeOptions options{.log = &log};
  CO_TRY(co_await Tables(coordinator).undo(std::move(table), std::move(step), std::move(options)));
  co_return ok;
}

Task<Status> change_table_at(Coordinator& coordinator, ValueOrder order) {
  CO_TRY_ASSIGN(OperationLog log, begin_order(coordinator, order.id));
  CO_TRY_ASSIGN(const CatalogPtr table, Tables(coordinator).open(undone_name));
  const auto undo = [&](std::string_view step) { return undo_records_at(coordinator, table, std::string(step), log); };
  if (order.undone) co_return co_await for_each_step(coordinator, table->bucket(), *order.undone, undo);
  std::vector<RecordChange> changes;
  for (const auto& [id, value] : order.values) {
    RecordChange& change = changes.emplace_back(RecordChange{.id = id});
    if (value.empty()) change.action = RecordChange::Action::remove;
    if (!value.empty()) change.edits.push_back({undone_field, FieldEdit::Verb::assign, text_value(value)});
  }
  ChangeOptions options{.only_differences = true, .log = &log};
  CO_TRY(co_await Tables(coordinator).write(table, std::move(changes), std::move(options)));
  co_return ok;
}

Task<Status> change_bucket_at(Coordinator& coordinator, ValueOrder order) {
  CO_TRY_ASSIGN(OperationLog log, begin_order(coordinator, order.id));
  const BucketId bucket{std::string(default_type), undone_name};
  const auto undo = [&](std::string_view step) { return undo_key_step(coordinator, bucket, step, log); };
  if (order.undone) co_return co_await for_each_step(coordinator, bucket, *order.undone, undo);
  if (order.values.empty()) co_return co_await drop_keys(coordinator, bucket, log);
  std::vector<SavedValue> saved;
  for (const auto& [name, value] : order.values) {
    CO_TRY_ASSIGN(std::string copy,
                  copy_of_only_write({.content = {.value = value}, .tag = coordinator.loop.random()}));
    saved.push_back({name, std::move(copy)});
  }
  co_return co_await restore_keys(coordinator, bucket, std::move(saved), log);
}

class UndoneRecords final : public TableWorkload {
 public:
  explicit UndoneRecords(Cluster& cluster) : TableWorkload(cluster, undone_name) {}

 private:
  std::vector<Field> fields() override { return {{.name = "value"}}; }

  Task<> use_table() override {
    if (std::exchange(busy_, true)) co_return co_await sleep(world_, 10ms);
    co_await model_.advance(change_table_at, verdict_);
    if (!model_.pending()) co_await check(false);
    busy_ = false;
  }

  Task<> audit_table() override {
    for (int tries = 0; model_.pending() && tries < 2; ++tries) co_await model_.advance(change_table_at, verdict_);
    if (model_.pending()) co_return violation("a healthy cluster failed an operation");
    co_await check(true);
  }

  Task<> check(bool must_succeed) {
    Filter all{.field = first_field, .test = Test::any_of, .operands = {""}, .negated = true};
    const auto records = co_await find(std::move(all), must_succeed);
    if (!records) co_return;
    ValueById found;
    for (const auto& [id, values] : *records) found[id] = text_of(value_in(values, undone_field)).value_or("");
    const std::string mismatch = model_.mismatch(found);
    if (!mismatch.empty() && verdict_.violations.empty()) violation("{}", mismatch);
  }

  UndoModel model_{cluster_, true};
  bool busy_ = false;
};

class UndoneObjects final : public Checked {
 public:
  using Checked::Checked;

  Task<> step() override {
    if (std::exchange(busy_, true)) co_return co_await sleep(world_, 10ms);
    co_await model_.advance(change_bucket_at, verdict_);
    if (!model_.pending()) static_cast<void>(co_await check());
    busy_ = false;
  }

  Task<> audit() override {
    for (int tries = 0; model_.pending() && tries < 2; ++tries) co_await model_.advance(change_bucket_at, verdict_);
    if (model_.pending()) co_return violation("a healthy cluster failed an operation");
    const bool checked = co_await check();
    if (!checked) violation("a healthy cluster failed a read");
  }

 private:
  Task<bool> check() {
    ValueById found;
    const Client client = any_client();
    for (std::size_t id = 0; id < undone_ids; ++id) {
      const auto object = co_await client.get(key_in(undone_name, std::to_string(id)));
      if (!object) co_return false;
      // A try that failed may leave the same value as a second sibling.
      const std::multiset<std::string> values = values_of(*object);
      const std::set<std::string> different(values.begin(), values.end());
      if (!values.empty()) found[std::to_string(id)] = fmt::format("{}", fmt::join(different, "+"));
    }
    ++verdict_.reads;
    const std::string mismatch = model_.mismatch(found);
    if (!mismatch.empty() && verdict_.violations.empty()) violation("{}", mismatch);
    co_return true;
  }

  UndoModel model_{cluster_, false};
  bool busy_ = false;
};

}  // namespace

std::unique_ptr<Workload> undone_records(Cluster& cluster) { return std::make_unique<UndoneRecords>(cluster); }
std::unique_ptr<Workload> undone_objects(Cluster& cluster) { return std::make_unique<UndoneObjects>(cluster); }

}  // namespace dendro::sim
