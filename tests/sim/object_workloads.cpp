#include <fmt/format.h>

#include <algorithm>

#include "tests/sim/history.h"

namespace dendro::sim {
namespace {

constexpr std::size_t key_count = 6;

struct ObjectAttempt : Attempt {
  bool deletes = false;
  std::set<std::size_t> saw;  // The writes in its context,
  Duration saw_at{};          // as of a read that began then.
  bool conditional = false;   // It is made only if the key holds just those.
};

// A value is the index of its write, padded now and then to a size that is stored as parts.
class ObjectWorkload : public Checked {
 public:
  ObjectWorkload(Cluster& cluster, const char* bucket) : Checked(cluster), bucket_(bucket) {}

  Task<> audit() override {
    for (std::size_t key = 0; key < key_count; ++key) {
      const auto object = co_await read(key);
      if (!object) violation("a healthy cluster failed a read: {}", object.error().message);
    }
  }

 protected:
  virtual void check(std::size_t key, const std::set<std::size_t>& shown, Duration begun) = 0;

  Key key_at(std::size_t key) const { return key_in(bucket_, std::to_string(key)); }

  static std::string value_of(std::size_t write) {
    return std::to_string(write) + std::string(mix64(write) % 16 == 0 ? limits::inline_value_bytes + write : 0, '.');
  }

  static std::set<std::size_t> writes_in(const Object& object) {
    std::set<std::size_t> writes;
    for (const std::string& value : values_of(object)) writes.insert(std::stoul(value));
    return writes;
  }

  Task<Result<Object>> read(std::size_t key) {
    const Duration begun = world_.now();
    const Client client = any_client();
    auto request =
        world_.one_in(4) ? client.get_beside(key_at(key), key_at(world_.below(key_count))) : client.get(key_at(key));
    CO_TRY_ASSIGN(Object object, co_await request);
    ++verdict_.reads;
    for (const std::string& value : values_of(object)) {
      const std::size_t write = std::stoul(value);
      if (value != value_of(write)) violation("{}/{} returned a damaged value", bucket_, key);
      if (history_[key].at(write).refused) violation("{}/{} returned the refused write {}", bucket_, key, write);
    }
    world_.trace("{}/{} read since {} ns: {}", bucket_, key, begun.count(), fmt::join(writes_in(object), " "));
    check(key, writes_in(object), begun);
    co_return object;
  }

  Task<> write(std::size_t key, ObjectAttempt attempt, std::optional<VersionVector> context, Quorums quorums = {}) {
    const std::size_t index = history_[key].size();
    attempt.begun = world_.now();
    history_[key].push_back(attempt);
    const Client client = any_client(quorums);
    std::multiset<std::string> expected;
    for (const std::size_t seen : attempt.saw) expected.insert(value_of(seen));
    const auto value = attempt.deletes ? std::nullopt : std::optional(value_of(index));
    auto request = attempt.conditional ? client.swap(key_at(key), expected, value)
                   : value             ? client.put(key_at(key), *value, context)
                                       : client.remove(key_at(key), context);
    const auto result = co_await request;
    world_.trace("{}/{} {} {} since {} ns: {}", bucket_, key, attempt.deletes ? "delete" : "put", index,
                 attempt.begun.count(), result ? "done" : result.error().message);
    history_[key][index].finish(result, world_.now(), verdict_);
  }

  // Writes some of the keys from `first` on in one batch, without a context.
  Task<> write_batch(std::size_t first) {
    std::vector<Client::Put> puts;
    std::vector<std::pair<std::size_t, std::size_t>> writes;
    for (std::size_t key = first; key < key_count; key += 1 + world_.below(2)) {
      writes.emplace_back(key, history_[key].size());
      puts.push_back({key_at(key), value_of(history_[key].size())});
      history_[key].push_back({{world_.now()}});
    }
    const auto outcomes = co_await any_client().put_all(std::move(puts));
    for (std::size_t i = 0; const auto& [key, index] : writes) {
      const Status outcome = outcomes ? (*outcomes)[i++] : outcomes.error();
      world_.trace("{}/{} put {} in a batch: {}", bucket_, key, index, outcome ? "done" : outcome.error().message);
      history_[key][index].finish(outcome, world_.now(), verdict_);
    }
  }

  const char* bucket_;
  std::array<std::vector<ObjectAttempt>, key_count> history_;
};

class CausalObjects final : public ObjectWorkload {
 public:
  explicit CausalObjects(Cluster& cluster) : ObjectWorkload(cluster, siblings_bucket) {}

  Task<> step() override {
    const std::size_t key = world_.below(key_count);
    if (world_.one_in(30)) co_return co_await write_batch(key);
    ObjectAttempt attempt;
    std::optional<VersionVector> context;
    if (!world_.one_in(4)) {
      attempt.saw_at = world_.now();
      const auto object = co_await read(key);
      if (!object || world_.one_in(3)) co_return;
      attempt.saw = writes_in(*object);
      attempt.deletes = world_.one_in(2);
      attempt.conditional = world_.one_in(2);
      context = object->clock;
      co_await sleep(world_, world_.up_to(10ms));
    }
    const std::size_t index = history_[key].size();
    co_await write(key, std::move(attempt), std::move(context));
    // A condition that held is a read, unless there was nothing to delete.
    const ObjectAttempt made = history_[key][index];
    if (made.conditional && !made.deletes && made.acknowledged != Duration::max()) check(key, made.saw, made.begun);
  }

 private:
  void check(std::size_t key, const std::set<std::size_t>& shown, Duration begun) override {
    const auto& history = history_[key];
    std::set<std::size_t> may_be_gone;
    for (const ObjectAttempt& attempt : history) {
      if (!attempt.refused) may_be_gone.insert(attempt.saw.begin(), attempt.saw.end());
      for (const std::size_t write : shown) {
        if (attempt.done_before(begun) && history[write].done_before(attempt.saw_at)) {
          violation("{}/{} shows write {}, which was replaced or deleted", bucket_, key, write);
        }
      }
    }
    for (std::size_t write = 0; write < history.size(); ++write) {
      if (history[write].done_before(begun) && !history[write].deletes && !shown.contains(write) &&
          !may_be_gone.contains(write)) {
        violation("{}/{} lacks the acknowledged write {}", bucket_, key, write);
      }
    }
  }
};

class OverwrittenObjects : public ObjectWorkload {
 public:
  using ObjectWorkload::ObjectWorkload;

  Task<> step() override {
    const std::size_t key = world_.below(key_count);
    ObjectAttempt attempt;
    attempt.deletes = world_.one_in(3);
    // Some keys are deleted and then left alone for long enough to be reaped.
    const bool resting = key < 2 && !history_[key].empty() && history_[key].back().deletes && !world_.one_in(100);
    if (resting || world_.one_in(2)) {
      static_cast<void>(co_await read(key));
    } else if (key >= 2 && world_.one_in(4)) {
      co_await write_batch(key);
    } else {
      co_await write(key, std::move(attempt), std::nullopt);
    }
  }

 protected:
  // The start of the last write that was acknowledged before `time`.
  Duration latest_before(std::size_t key, Duration time) const {
    Duration latest = Duration::min();
    for (const ObjectAttempt& attempt : history_[key]) {
      if (attempt.done_before(time)) latest = std::max(latest, attempt.begun);
    }
    return latest;
  }

 private:
  void check(std::size_t key, const std::set<std::size_t>& shown, Duration begun) override {
    const auto& history = history_[key];
    const Duration latest = latest_before(key, begun);
    for (const std::size_t write : shown) {
      if (history[write].done_before(latest))
        violation("{}/{} shows write {}, which was overwritten", bucket_, key, write);
    }
    const auto explains_absence = [&](const ObjectAttempt& attempt) {
      return attempt.deletes && !attempt.refused && !attempt.done_before(latest);
    };
    if (shown.empty() && latest != Duration::min() && std::ranges::none_of(history, explains_absence)) {
      violation("{}/{} is absent after an acknowledged write", bucket_, key);
    }
  }
};

class ListedObjects final : public OverwrittenObjects {
 public:
  explicit ListedObjects(Cluster& cluster) : OverwrittenObjects(cluster, listed_bucket) {}

  Task<> step() override {
    if (world_.one_in(25)) return drop();
    return world_.one_in(2) ? list_any() : OverwrittenObjects::step();
  }

  Task<> audit() override {
    co_await OverwrittenObjects::audit();
    for (const bool by_index : {false, true}) {
      const Status listed = co_await list(by_index);
      if (!listed) violation("a healthy cluster failed a listing: {}", listed.error().message);
    }
  }

 private:
  Task<> drop() {
    std::array<std::size_t, key_count> indexes{};
    for (std::size_t key = 0; key < key_count; ++key) {
      indexes.at(key) = history_[key].size();
      history_[key].push_back({{world_.now()}, true});
    }
    const auto result = co_await any_client().drop(bucket_);
    world_.trace("{} dropped: {}", bucket_, result ? "done" : result.error().message);
    for (std::size_t key = 0; key < key_count; ++key)
      history_[key][indexes.at(key)].finish(result, world_.now(), verdict_);
  }

  Task<> list_any() { static_cast<void>(co_await list(world_.one_in(2))); }

  Task<Status> list(bool by_index) {
    ScanSpec spec{{std::string(default_type), bucket_}};
    spec.page_entries = 1 + world_.below(2 * key_count);
    if (by_index) spec.index = last_byte_index;
    const Duration begun = world_.now();
    CO_TRY_ASSIGN(const auto found, co_await any_client().list(spec));
    ++verdict_.reads;
    std::array<std::set<std::string>, key_count> terms;
    for (std::size_t i = 0; i < found.size(); ++i) {
      terms.at(std::stoul(found[i].name)).insert(found[i].term);
      if (i > 0 && std::tie(found[i - 1].term, found[i - 1].name) >= std::tie(found[i].term, found[i].name)) {
        violation("a listing is out of order at {}", found[i].name);
      }
    }
    for (std::size_t key = 0; key < key_count; ++key) check_listed(key, terms.at(key), by_index, begun);
    co_return ok;
  }

  // A listing is no snapshot, so it must show a term only if the key had it all along.
  void check_listed(std::size_t key, const std::set<std::string>& shown, bool by_index, Duration begun) {
    const Duration latest = latest_before(key, begun);
    std::set<std::string> possible;
    bool may_be_absent = latest == Duration::min();
    for (std::size_t write = 0; write < history_[key].size(); ++write) {
      const ObjectAttempt& attempt = history_[key][write];
      if (attempt.refused || attempt.done_before(latest)) continue;
      may_be_absent = may_be_absent || attempt.deletes;
      if (!attempt.deletes) possible.insert(by_index ? std::string(1, value_of(write).back()) : "");
    }
    if (!std::ranges::includes(possible, shown))
      violation("{}/{} is listed with a term that it has lost", bucket_, key);
    if (!may_be_absent && possible.size() == 1 && shown.empty())
      violation("{}/{} is missing from a listing", bucket_, key);
  }
};

// Each key is written once.
class SloppyObjects final : public Checked {
 public:
  using Checked::Checked;

  Task<> step() override {
    const std::uint64_t choice = world_.below(8);
    if (choice == 0) co_await write();
    if (choice == 1 && !history_.empty()) co_await read(world_.below(history_.size()), false);
  }

  Task<> audit() override {
    for (std::size_t index = 0; index < history_.size(); ++index) co_await read(index, true);
  }

 private:
  Task<> write() {
    Quorums sloppy;
    sloppy.sloppy = true;
    const std::size_t index = history_.size();
    history_.push_back({world_.now()});
    const auto result = co_await any_client(sloppy).put(key_in("sloppy", std::to_string(index)), "v");
    history_[index].finish(result, world_.now(), verdict_);
  }

  Task<> read(std::size_t index, bool handed_off) {
    const auto object = co_await any_client().get(key_in("sloppy", std::to_string(index)));
    verdict_.reads += object ? 1 : 0;
    const bool present = object && object->live();
    if (handed_off && history_[index].done_before(world_.now()) && !present)
      violation("the sloppy write {} is lost", index);
    if (history_[index].refused && present) violation("the refused sloppy write {} is there", index);
  }

  std::vector<Attempt> history_;
};

}  // namespace

std::unique_ptr<Workload> causal_objects(Cluster& cluster) { return std::make_unique<CausalObjects>(cluster); }

std::unique_ptr<Workload> overwritten_objects(Cluster& cluster) {
  return std::make_unique<OverwrittenObjects>(cluster, "plain");
}

std::unique_ptr<Workload> listed_objects(Cluster& cluster) { return std::make_unique<ListedObjects>(cluster); }

std::unique_ptr<Workload> sloppy_objects(Cluster& cluster) { return std::make_unique<SloppyObjects>(cluster); }

}  // namespace dendro::sim
