#include "coordinator/objects/key_steps.h"

#include <numeric>
#include <set>

#include "base/bounded.h"
#include "coordinator/objects/datatypes.h"
#include "coordinator/objects/objects.h"
#include "coordinator/quorum/erase.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "storage/kinds.h"
#include "storage/object/object_value.h"

namespace dendro {
namespace {

// How large the values are is not known before they are read. So the first round is of a few, and each further one of
// as many as should make limits::commit_bytes.
constexpr std::size_t first_round_keys = 8;
constexpr std::size_t round_keys_max = 512;
constexpr std::size_t keys_written_at_once = 128;

// A step is a list of these.
struct KeyChange {
  std::string name;
  std::string before;       // A whole copy. Empty if the key held no value.
  std::uint64_t after = 0;  // A content_hash().
  DENDRO_FIELDS(name, before, after)
};

Result<std::unique_ptr<Value>> value_of(std::string_view copy) {
  TRY_ASSIGN(auto value, load_value(static_cast<Kind>(copy.front()), {}));
  Parts parts([](PartId /*id*/) -> Result<Row> { return error(Errc::corrupt, "a copy lacks one of its parts"); });
  TRY(value->merge(copy, parts));
  return value;
}

// Deletes just what the copy has seen.
Result<std::string> erasure_of(std::string_view copy) {
  TRY_ASSIGN(const auto value, value_of(copy));
  return value->erasure();
}

Result<bool> is_expired_copy(std::string_view copy, std::int64_t now) {
  if (copy.empty()) return false;
  TRY_ASSIGN(const auto value, value_of(copy));
  return has_expired(value->expires(), now);
}

// The context that replaces all that the copy holds.
Result<VersionVector> context_of(std::string_view copy) {
  if (!has_tag(copy, Kind::datatype)) {
    TRY_ASSIGN(Object object, object_of_copy(copy));
    return std::move(object.clock);
  }
  TRY_ASSIGN(auto held, contents_of_copy(copy));
  return held ? std::move(held->first.clock) : VersionVector();
}

// Gives keys what `before` holds. For an undo, it does so only where they hold `after`, and spares writes that race.
class KeyWriter {
 public:
  KeyWriter(Coordinator& coordinator, const BucketId& bucket, StepLog& log, bool undoes)
      : coordinator_(coordinator),
        bucket_(bucket),
        log_(log),
        undoes_(undoes),
        quorums_(sure_quorums(*coordinator.topology(), Key::bucket_prefix(bucket.type, bucket.name))) {}

  Task<Status> run(std::span<const KeyChange> wanted) {
    for (std::size_t count = first_round_keys; !wanted.empty();) {
      count = std::min(count, wanted.size());
      CO_TRY_ASSIGN(const std::size_t bytes, co_await run_round(wanted.first(count)));
      wanted = wanted.subspan(count);
      count = std::clamp<std::size_t>(count * limits::commit_bytes / (bytes + 1), 1, round_keys_max);
    }
    co_return ok;
  }

 private:
  struct KeyWrite {
    Key key;
    std::string_view wanted;
    std::string_view held;
  };

  struct Plan {
    std::vector<KeyWrite> writes;
    std::vector<KeyChange> step;
    Effect effect;
  };

  Status add_to_plan(Plan& plan, const Key& key, const KeyChange& change, const ReadResult& held,
                     std::int64_t time) const {
    TRY_ASSIGN(const bool expired, is_expired_copy(undoes_ ? change.before : std::string_view(), time));
    const std::string_view before = expired ? std::string_view() : change.before;
    TRY_ASSIGN(const std::uint64_t now, content_hash(held.bytes));
    TRY_ASSIGN(const std::uint64_t wanted, content_hash(before));
    if (undoes_ && now != wanted && now != change.after) {
      ++plan.effect.left;
      return ok;
    }
    // What a disputed read found may be an earlier try, which has yet to reach a quorum.
    if (now != wanted || !undoes_ || (held.disputed && !held.bytes.empty()))
      plan.writes.push_back({key, before, held.bytes});
    if (now == wanted) return ok;
    ++(now == 0 ? plan.effect.added : wanted == 0 ? plan.effect.erased : plan.effect.changed);
    plan.step.push_back({change.name, now == 0 ? std::string() : held.bytes, wanted});
    return ok;
  }

  // Returns how many bytes the keys held.
  Task<Result<std::size_t>> run_round(std::span<const KeyChange> wanted) {
    std::vector<Key> keys;
    for (const KeyChange& change : wanted) {
      CO_TRY_ASSIGN(keys.emplace_back(), Key::make(bucket_.type, bucket_.name, change.name));
    }
    const Inquiry whole{.ask = Ask::extract};
    CO_TRY_ASSIGN(const auto held, co_await read_agreed(coordinator_, keys, whole, quorums_));
    Plan plan;
    std::size_t bytes = 0;
    const auto make_plan = [&, time = coordinator_.time()]() -> Status {
      for (std::size_t i = 0; i < keys.size(); ++i) {
        TRY(add_to_plan(plan, keys[i], wanted[i], held[i], time));
        bytes += held[i].bytes.size();
      }
      return ok;
    };
    CO_TRY(co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, make_plan));
    std::string step = plan.step.empty() ? std::string() : encode(plan.step);
    CO_TRY(co_await log_.keep(bucket_, std::move(step), plan.effect));
    const auto write_one = [this](const KeyWrite& each) { return write(each); };
    if (!log_.dry_run()) CO_TRY(co_await run_bounded(coordinator_.scope, plan.writes, keys_written_at_once, write_one));
    co_return bytes;
  }

  Task<Status> write(const KeyWrite& change) {
    if (change.wanted.empty()) {
      CO_TRY_ASSIGN(const std::string erasure, erasure_of(change.held));
      const Write erase{.quorums = quorums_, .frees_space = true};
      co_return co_await write_back(coordinator_, change.key, erasure, erase);
    }
    std::optional<VersionVector> context;
    if (undoes_) {
      CO_TRY_ASSIGN(context, context_of(change.held));
    }
    if (has_tag(change.wanted, Kind::datatype))
      co_return co_await Datatypes(coordinator_).restore(change.key, change.wanted, std::move(context));
    CO_TRY_ASSIGN(Object object, object_of_copy(change.wanted));
    co_return co_await Objects(coordinator_).restore(change.key, std::move(object), std::move(context));
  }

  Coordinator& coordinator_;
  const BucketId& bucket_;
  StepLog& log_;
  bool undoes_;
  Quorums quorums_;
};

// A dead value gets an erasure too, because what killed it may not be on a quorum.
Result<std::vector<KeyChange>> erase_found(const BucketId& bucket, std::vector<Found>& page, ChangeList& erasures) {
  std::vector<KeyChange> step;
  for (Found& found : page) {
    TRY_ASSIGN(const Key key, Key::make(bucket.type, bucket.name, found.name));
    TRY_ASSIGN(const std::string erasure, erasure_of(found.bytes));
    if (!erasure.empty()) erasures.add(key, erasure);
    TRY_ASSIGN(const std::uint64_t content, content_hash(found.bytes));
    if (content != 0) step.push_back({std::move(found.name), std::move(found.bytes)});
  }
  return step;
}

}  // namespace

Result<std::uint64_t> content_hash(std::string_view copy) {
  if (has_tag(copy, Kind::datatype)) {
    TRY_ASSIGN(const auto held, contents_of_copy(copy));
    return held ? hash64(held->first.entries) | 1U : 0;
  }
  TRY_ASSIGN(const Object object, object_of_copy(copy));
  // A write that is tried again may leave its value twice.
  std::set<std::uint64_t> hashes;
  for (const Sibling& sibling : object.siblings) {
    if (!sibling.content.deleted) hashes.insert(hash64(encode(sibling.content)));
  }
  return hashes.empty() ? 0 : std::accumulate(hashes.begin(), hashes.end(), std::uint64_t{0}) | 1U;
}

Task<Status> drop_keys(Coordinator& coordinator, const BucketId& bucket, StepLog& log) {
  const std::string prefix = Key::bucket_prefix(bucket.type, bucket.name);
  const Quorums quorums = sure_quorums(*coordinator.topology(), prefix);
  const Write write{.quorums = quorums, .frees_space = true};
  Scan scan(coordinator, {bucket, {}, {}, quorums, limits::page_entries / 2, Ask::extract});
  for (bool begun = false;; begun = !log.dry_run()) {
    auto page = co_await scan.next();
    Attempts attempts(coordinator);
    if (begun) attempts.mark_written();
    if (!page) co_return attempts.verdict(page.error());
    if (page->empty()) co_return ok;
    ChangeList erasures(prefix);
    CO_TRY_ASSIGN(const auto step, co_await offload(coordinator.loop, coordinator.workers, Pool::bulk,
                                                    [&] { return erase_found(bucket, *page, erasures); }));
    const Effect effect{.erased = step.size()};
    std::string bytes = step.empty() ? std::string() : encode(step);
    const Status kept = co_await log.keep(bucket, std::move(bytes), effect);
    if (!kept) co_return attempts.verdict(kept.error());
    if (erasures.size() > 0 && !log.dry_run()) CO_TRY(co_await replicate(coordinator, erasures, write, attempts));
  }
}

Task<Status> restore_keys(Coordinator& coordinator, const BucketId& bucket, std::vector<SavedValue> values,
                          StepLog& log) {
  std::vector<KeyChange> wanted;
  wanted.reserve(values.size());
  for (SavedValue& value : values) wanted.push_back({std::move(value.name), std::move(value.copy)});
  KeyWriter writer(coordinator, bucket, log, false);
  co_return co_await writer.run(wanted);
}

Task<Status> undo_key_step(Coordinator& coordinator, const BucketId& bucket, std::string_view step, StepLog& log) {
  CO_TRY_ASSIGN(const auto wanted, decode<std::vector<KeyChange>>(step, "step of an operation"));
  KeyWriter writer(coordinator, bucket, log, true);
  co_return co_await writer.run(wanted);
}

}  // namespace dendro
