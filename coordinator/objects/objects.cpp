#include "coordinator/objects/objects.h"

#include <algorithm>

#include "base/bounded.h"
#include "coordinator/quorum/erase.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/usage/quotas.h"
#include "storage/object/object_value.h"

namespace dendro {
namespace {

Object as_shown(Object object, const BucketProps& props, std::int64_t now) {
  if (props.latest_wins() && object.siblings.size() > 1) {
    const auto age = [](const Sibling& sibling) { return std::pair(sibling.modified, sibling.tag); };
    Sibling latest = std::move(*std::ranges::max_element(object.siblings, std::less{}, age));
    object.siblings.clear();
    object.siblings.push_back(std::move(latest));
  }
  std::erase_if(object.siblings, [&](const Sibling& sibling) { return has_expired(sibling.expires, now); });
  return object;
}

Status check_key(const Key& key) {
  if (key.type() != sensors_type) return ok;
  return error(Errc::invalid, "the bucket type {} holds sensor data, not objects", sensors_type);
}

Status check_write(const Key& key, const Content& content, const BucketProps& props) {
  TRY(check_key(key));
  if (props.datatype) return error(Errc::conflict, "the bucket holds a data type, and takes no objects");
  if (content.value.size() > limits::value_bytes) {
    return error(Errc::too_large, "the value has {} bytes; the limit is {}", content.value.size(), limits::value_bytes);
  }
  const std::uint64_t memory_limit = props.memory_limit.value_or(memory_limit_default);
  if (props.in_memory() && content.value.size() > memory_limit) {
    return error(Errc::too_large, "the value has {} bytes; the bucket's memory_limit is {}", content.value.size(),
                 memory_limit);
  }
  return ok;
}

Task<Result<std::string>> read_copy(Coordinator& coordinator, const Key& key, Ask ask, const Quorums& quorums,
                                    std::int64_t now = 0) {
  CO_TRY(check_key(key));
  const Inquiry inquiry{.ask = ask, .now = now};
  CO_TRY_ASSIGN(auto results, co_await read_agreed(coordinator, std::span(&key, 1), inquiry, quorums));
  co_return std::move(results.front().bytes);
}

bool is_other_kind(std::string_view copy) { return !copy.empty() && !has_tag(copy, Kind::object); }

Result<Object> shown_in(Coordinator& coordinator, const Key& key, std::string_view copy) {
  TRY_ASSIGN(Object object, object_of_copy(copy));
  return as_shown(std::move(object), coordinator.peers.topology()->props(key.prefix()), coordinator.time());
}

// Gives `change` a new tag, and keeps the reference.
OrderedChange ordered_change(Shard& shard, ObjectWrite& change) {
  change.tag = shard.loop.random();
  const auto encoded = [&change](bool repeated) {
    change.repeated = repeated;
    return encode_tagged(Kind::object, change);
  };
  return {.encode = encoded, .contested = change.conditional, .hasty = !change.conditional};
}

Task<Result<Ordered>> write_once(Shard& shard, const Key& key, const Write& write, ObjectWrite& change,
                                 Attempts& attempts) {
  return order_and_replicate(shard, key, write, ordered_change(shard, change), attempts);
}

// If a replica holds a value that may be older than the write with this tag, and that the write did not cover: a
// context that covers it. `written` is the object as the write left it.
Result<std::optional<VersionVector>> missed_by(std::uint64_t tag, const Object& written,
                                               const std::vector<std::string>& remarks) {
  // Another dot of this write's own actor is a later write, and need not be covered.
  const auto own = std::ranges::find(written.siblings, tag, &Sibling::tag);
  const auto later = [&](Dot dot) { return own != written.siblings.end() && dot.actor == own->dot.actor; };
  std::optional<VersionVector> missed;
  for (const std::string& remark : remarks) {
    TRY_ASSIGN(const auto unseen, decode<UnseenSiblings>(remark, "remark of a replica"));
    if (std::ranges::all_of(unseen.dots, later)) continue;
    if (!missed) missed = written.clock;
    missed->merge(unseen.clock);
  }
  return missed;
}

void stamp(Shard& shard, const Key& key, ObjectWrite& change) {
  change.modified = shard.time();
  const BucketProps& props = shard.peers.topology()->props(key.prefix());
  change.expires = change.content.deleted ? 0 : props.expiry(change.modified);
  change.hides_older = props.latest_wins();
}

// An overwrite replaces what the ordering replica holds, and that replica may have missed an earlier write. If any two
// write quorums overlap, every value that was acknowledged before this write began is on a replica that has replied to
// it, and a reply names what the write did not cover. So a second round over all that the replies showed replaces them
// all. What that round still misses was concurrent with this write and may stay as a sibling, so there is no third.
Task<Result<Object>> cover_missed(Shard& shard, const Key& key, const Write& write, ObjectWrite& change,
                                  const Ordered& first, Attempts& attempts) {
  CO_TRY_ASSIGN(Object written, object_of_copy(first.copy));
  CO_TRY_ASSIGN(std::optional<VersionVector> missed, missed_by(change.tag, written, first.remarks));
  if (!change.overwrite || !missed) co_return written;
  change.context = std::move(*missed);
  CO_TRY_ASSIGN(const Ordered second, co_await write_once(shard, key, write, change, attempts));
  co_return object_of_copy(second.copy);
}

Task<Result<Object>> write_object(Shard& shard, const Key& key, ObjectWrite change, const Quorums& quorums) {
  const Write write{.quorums = quorums, .frees_space = change.content.deleted};
  Attempts attempts(shard);
  CO_TRY_ASSIGN(const Ordered first, co_await write_once(shard, key, write, change, attempts));
  co_return co_await cover_missed(shard, key, write, change, first, attempts);
}

Task<Result<ObjectWrite>> prepare_put(Coordinator& coordinator, const Key& key, const BucketProps& props,
                                      Content content, const std::optional<VersionVector>& context) {
  CO_TRY(check_write(key, content, props));
  ObjectWrite change{std::move(content)};
  change.context = context.value_or(VersionVector{});
  change.overwrite = props.latest_wins() || (!context && !props.allow_mult.has_value());
  if (has_quota(coordinator, key.prefix()))
    CO_TRY(co_await admit_value(coordinator, key, usage_of(change.content), change.overwrite || context));
  stamp(coordinator, key, change);
  co_return change;
}

Task<Status> finish_put(Shard& shard, const Key& key, const Write& write, ObjectWrite& change, const Ordered& first,
                        Attempts attempts, Status& outcome) {
  attempts.mark_written();
  const auto covered = co_await cover_missed(shard, key, write, change, first, attempts);
  if (!covered) outcome = covered.error();
  co_return ok;
}

Task<Result<Object>> read_for_condition(Coordinator& coordinator, const Key& key, const Quorums& quorums) {
  CO_TRY_ASSIGN(const std::string copy, co_await read_copy(coordinator, key, Ask::extract, quorums, before_all_expiry));
  if (is_other_kind(copy)) co_return holds_other_kind();
  co_return shown_in(coordinator, key, copy);
}

// Writes only over a state that the condition has passed. `seen` begins as a read by quorum.
//   1. The write carries the clock of `seen`, and the ordering replica turns it down if it holds a sibling beyond that.
//      It checks and writes in one edit, so of two writes from one state that it orders, only the first is made.
//   2. It answers with what it holds either way, and that goes to a quorum. So after a refusal the next read finds what
//      came first, and the condition is asked again.
//   3. If a replica failed before the one that refused, it may have made the write, so the outcome is unknown.
// Two writes that different replicas order, as around a failover, can both be made. A deletion of nothing is no write.
Task<Result<Object>> write_object_if(Coordinator& coordinator, const Key& key, ObjectWrite change, Object& seen,
                                     const Condition& condition, const Quorums& quorums) {
  const Write write{.quorums = quorums, .frees_space = change.content.deleted};
  change.conditional = true;
  for (const Attempts all(coordinator); !all.expired();) {
    if (change.content.deleted && !seen.live()) co_return seen;
    CO_TRY(condition(seen));
    change.context = seen.clock;
    stamp(coordinator, key, change);
    Attempts attempts(coordinator);
    CO_TRY_ASSIGN(const Ordered ordered, co_await write_once(coordinator, key, write, change, attempts));
    CO_TRY_ASSIGN(Object held, object_of_copy(ordered.copy));
    if (std::ranges::count(held.siblings, change.tag, &Sibling::tag) > 0) co_return held;
    if (change.repeated) co_return error(Errc::unknown, "a replica failed while it ordered the write");
    CO_TRY_ASSIGN(seen, co_await read_for_condition(coordinator, key, quorums));
  }
  co_return error(Errc::unavailable, "other writes to the key kept coming first");
}

}  // namespace

Task<Result<Object>> Objects::get(const Key& key, const Quorums& quorums) {
  CO_TRY_ASSIGN(std::string copy, co_await read_copy(coordinator_, key, Ask::extract, quorums));
  if (copy.empty()) {
    Quorums wider = inherit(quorums, coordinator_.peers.topology()->props(key.prefix()).quorums);
    if (wider.notfound_ok != false) co_return Object();
    for (const Quorum replicas : {Quorum::all, Quorum::majority}) {
      if (replicas == Quorum::all && wider.basic_quorum == true) continue;
      wider.r = replicas;
      auto again = co_await read_copy(coordinator_, key, Ask::extract, wider);
      if (!again) continue;
      copy = std::move(*again);
      break;
    }
  }
  if (!is_other_kind(copy)) co_return shown_in(coordinator_, key, copy);
  CO_TRY_ASSIGN(const std::string live, co_await read_copy(coordinator_, key, Ask::live, quorums));
  if (live.empty()) co_return Object();
  co_return holds_other_kind();
}

Task<Result<Object>> Objects::put(const Key& key, Content content, const std::optional<VersionVector>& context,
                                  const Quorums& quorums) {
  const auto topology = coordinator_.topology();
  const BucketProps& props = topology->props(key.prefix());
  CO_TRY_ASSIGN(ObjectWrite change, co_await prepare_put(coordinator_, key, props, std::move(content), context));
  CO_TRY_ASSIGN(Object object, co_await write_object(coordinator_, key, std::move(change), quorums));
  co_return as_shown(std::move(object), props, 0);
}

Task<std::vector<std::optional<Object>>> Objects::get_small(std::span<const Key> keys, const Quorums& quorums) {
  std::vector<std::optional<Object>> objects(keys.size());
  const auto topology = coordinator_.topology();
  if (keys.empty() || topology->document().level < 2 || !check_key(keys.front())) co_return objects;
  const bool trusts_absence = inherit(quorums, topology->props(keys.front().prefix()).quorums).notfound_ok != false;
  const Inquiry small{.ask = Ask::small_copy};
  const auto copies = co_await read_agreed(coordinator_, keys, small, quorums);
  for (std::size_t i = 0; copies && i < keys.size(); ++i) {
    const std::string& copy = (*copies)[i].bytes;
    if (copy.empty() ? !trusts_absence : is_other_kind(copy)) continue;
    if (auto object = shown_in(coordinator_, keys[i], copy)) objects[i] = std::move(*object);
  }
  co_return objects;
}

Task<std::vector<Status>> Objects::put_all(std::vector<PlainPut> puts, const Quorums& quorums) {
  constexpr std::size_t second_rounds_at_once = 128;
  const auto topology = coordinator_.topology();
  std::vector<Status> outcomes(puts.size(), ok);
  std::vector<std::size_t> admitted;
  std::vector<Key> keys;
  std::vector<ObjectWrite> writes;
  std::vector<OrderedChange> changes;
  writes.reserve(puts.size());  // The changes point into it.
  for (std::size_t i = 0; i < puts.size(); ++i) {
    PlainPut& put = puts[i];
    auto prepared = co_await prepare_put(coordinator_, put.key, topology->props(put.key.prefix()),
                                         std::move(put.content), put.context);
    if (!prepared) {
      outcomes[i] = prepared.error();
      continue;
    }
    admitted.push_back(i);
    keys.push_back(std::move(put.key));
    changes.push_back(ordered_change(coordinator_, writes.emplace_back(std::move(*prepared))));
  }
  if (keys.empty()) co_return outcomes;
  const Write write{quorums};
  const Attempts attempts(coordinator_);
  const auto firsts = co_await order_and_replicate_all(coordinator_, keys, write, changes, attempts);
  std::vector<std::size_t> remarked;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!firsts[i]) outcomes[admitted[i]] = firsts[i].error();
    if (firsts[i] && !firsts[i]->remarks.empty()) remarked.push_back(i);
  }
  const auto finish = [&](std::size_t i) {
    return finish_put(coordinator_, keys[i], write, writes[i], *firsts[i], attempts, outcomes[admitted[i]]);
  };
  static_cast<void>(co_await run_bounded(coordinator_.scope, remarked, second_rounds_at_once, finish));
  co_return outcomes;
}

Task<Result<Object>> Objects::put_if(const Key& key, Content content, const Condition& condition,
                                     const Quorums& quorums) {
  CO_TRY(check_write(key, content, coordinator_.peers.topology()->props(key.prefix())));
  if (has_quota(coordinator_, key.prefix())) CO_TRY(co_await admit_value(coordinator_, key, usage_of(content), true));
  CO_TRY_ASSIGN(Object seen, co_await read_for_condition(coordinator_, key, quorums));
  ObjectWrite change{std::move(content)};
  co_return co_await write_object_if(coordinator_, key, std::move(change), seen, condition, quorums);
}

Task<Result<Removal>> Objects::remove(const Key& key, const std::optional<VersionVector>& context, const Quorums& asked,
                                      const Condition* condition) {
  Quorums quorums = asked;
  const std::optional<Quorum> both =
      asked.rw ? asked.rw : coordinator_.peers.topology()->props(key.prefix()).quorums.rw;
  if (asked.rw || both != Quorum::majority) quorums = inherit(asked, {.r = both, .w = both});
  CO_TRY_ASSIGN(const std::string copy, co_await read_copy(coordinator_, key, Ask::extract, quorums));
  if (is_other_kind(copy)) {
    if (condition != nullptr) co_return holds_other_kind();
    CO_TRY_ASSIGN(const std::uint64_t erased, co_await erase_values(coordinator_, std::span(&key, 1), quorums));
    co_return Removal{.was_live = erased > 0};
  }
  CO_TRY_ASSIGN(Object before, shown_in(coordinator_, key, copy));
  // An erasure or a tombstone is written again, as the one that was read may not be on a quorum.
  if (before.siblings.empty()) {
    const Write write{.quorums = quorums, .frees_space = true};
    if (!copy.empty()) CO_TRY(co_await write_back(coordinator_, key, copy, write));
    co_return Removal{before.live(), std::move(before)};
  }
  ObjectWrite change;
  change.content.deleted = true;
  if (condition != nullptr && before.live()) {
    CO_TRY(co_await write_object_if(coordinator_, key, std::move(change), before, *condition, quorums));
    co_return Removal{before.live(), std::move(before)};
  }
  stamp(coordinator_, key, change);
  change.context = before.live() && context ? *context : before.clock;
  change.overwrite = before.live() && coordinator_.peers.topology()->props(key.prefix()).latest_wins();
  CO_TRY(co_await write_object(coordinator_, key, std::move(change), quorums));
  co_return Removal{before.live(), std::move(before)};
}

Task<Status> Objects::restore(const Key& key, Object object, std::optional<VersionVector> context) {
  const auto topology = coordinator_.topology();
  const BucketProps& props = topology->props(key.prefix());
  const Quorums quorums;
  bool first = true;
  const std::int64_t now = coordinator_.time();
  object = as_shown(std::move(object), props, now);
  for (Sibling& sibling : object.siblings) {
    if (sibling.content.deleted) continue;
    CO_TRY(check_write(key, sibling.content, props));
    ObjectWrite change{std::move(sibling.content)};
    change.modified = props.latest_wins() || props.in_memory() ? now : std::min(sibling.modified, now);
    change.expires = sibling.expires;
    change.context = context.value_or(VersionVector());
    change.overwrite = std::exchange(first, false) && !context;
    CO_TRY(co_await write_object(coordinator_, key, std::move(change), quorums));
  }
  co_return ok;
}

}  // namespace dendro
