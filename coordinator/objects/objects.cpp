#include "coordinator/objects/objects.h"

#include <algorithm>

#include "coordinator/quorum/erase.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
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
  const Inquiry inquiry{ask, {}, {}, now};
  CO_TRY_ASSIGN(auto results, co_await read_agreed(coordinator, std::span(&key, 1), inquiry, quorums));
  co_return std::move(results.front().bytes);
}

bool is_other_kind(std::string_view copy) { return !copy.empty() && !has_tag(copy, Kind::object); }

Result<Object> shown_in(Coordinator& coordinator, const Key& key, std::string_view copy) {
  TRY_ASSIGN(Object object, object_of_copy(copy));
  return as_shown(std::move(object), coordinator.peers.topology()->props(key.prefix()), coordinator.loop.wall_clock());
}

struct Written {
  Object object;
  // Set if a replica holds a value that may be older than this write, and that this write did not cover.
  std::optional<VersionVector> missed;
};

Task<Result<Written>> write_once(Shard& shard, const Key& key, const Write& write, ObjectWrite& change,
                                 Attempts& attempts) {
  change.tag = shard.loop.random();
  const std::function<std::string(bool)> encoded = [&change](bool repeated) {
    change.repeated = repeated;
    return encode_tagged(Kind::object, change);
  };
  CO_TRY_ASSIGN(const Ordered ordered, co_await order(shard, key, write, encoded, attempts));
  ChangeList changes{std::string(key.prefix())};
  changes.add(key, ordered.copy);
  CO_TRY_ASSIGN(const auto remarks, co_await replicate(shard, changes, write, attempts, &ordered));
  Written written;
  CO_TRY_ASSIGN(written.object, object_of_copy(ordered.copy));

  // Another dot of this write's own actor is a later write, and need not be covered.
  const auto own = std::ranges::find(written.object.siblings, change.tag, &Sibling::tag);
  const auto later = [&](Dot dot) { return own != written.object.siblings.end() && dot.actor == own->dot.actor; };
  for (const std::string& remark : remarks) {
    CO_TRY_ASSIGN(const auto unseen, decode<UnseenSiblings>(remark, "remark of a replica"));
    if (std::ranges::all_of(unseen.dots, later)) continue;
    if (!written.missed) written.missed = written.object.clock;
    written.missed->merge(unseen.clock);
  }
  co_return written;
}

void stamp(Shard& shard, const Key& key, ObjectWrite& change) {
  change.modified = shard.loop.wall_clock();
  const BucketProps& props = shard.peers.topology()->props(key.prefix());
  change.expires = change.content.deleted ? 0 : props.expiry(change.modified);
  change.hides_older = props.latest_wins();
}

Task<Result<Object>> write_object(Shard& shard, const Key& key, ObjectWrite change, const Quorums& quorums) {
  const Write write{quorums, change.content.deleted};
  Attempts attempts(shard);
  CO_TRY_ASSIGN(Written written, co_await write_once(shard, key, write, change, attempts));
  // Every value acknowledged before the write began is on a replica that has replied, so a second round covers them
  // all.
  if (change.overwrite && written.missed) {
    change.context = std::move(*written.missed);
    CO_TRY_ASSIGN(written, co_await write_once(shard, key, write, change, attempts));
  }
  co_return std::move(written.object);
}

Task<Result<std::vector<std::string>>> write_again(Shard& shard, const Key& key, std::string_view copy,
                                                   const Quorums& quorums) {
  ChangeList changes{std::string(key.prefix())};
  changes.add(key, copy);
  const Write write{quorums, true};
  Attempts attempts(shard);
  co_return co_await replicate(shard, changes, write, attempts);
}

Task<Result<Object>> read_for_condition(Coordinator& coordinator, const Key& key, const Quorums& quorums) {
  CO_TRY_ASSIGN(const std::string copy, co_await read_copy(coordinator, key, Ask::extract, quorums, before_all_expiry));
  if (is_other_kind(copy)) co_return holds_other_kind();
  co_return shown_in(coordinator, key, copy);
}

// `seen` begins as a read by quorum. The ordering replica turns the write down if it holds more than that, and what it
// holds is then put on a quorum, where the next read finds it. A deletion of nothing is no write.
Task<Result<Object>> write_object_if(Coordinator& coordinator, const Key& key, ObjectWrite change, Object& seen,
                                     const Condition& condition, const Quorums& quorums) {
  const Write write{quorums, change.content.deleted};
  change.conditional = true;
  for (const Attempts all(coordinator); !all.expired();) {
    if (change.content.deleted && !seen.live()) co_return seen;
    CO_TRY(condition(seen));
    change.context = seen.clock;
    stamp(coordinator, key, change);
    Attempts attempts(coordinator);
    CO_TRY_ASSIGN(Written written, co_await write_once(coordinator, key, write, change, attempts));
    if (std::ranges::count(written.object.siblings, change.tag, &Sibling::tag) > 0) co_return std::move(written.object);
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
  CO_TRY(check_write(key, content, props));
  ObjectWrite change{std::move(content)};
  stamp(coordinator_, key, change);
  change.context = context.value_or(VersionVector{});
  change.overwrite = props.latest_wins() || (!context && !props.allow_mult.has_value());
  CO_TRY_ASSIGN(Object object, co_await write_object(coordinator_, key, std::move(change), quorums));
  co_return as_shown(std::move(object), props, 0);
}

Task<Result<Object>> Objects::put_if(const Key& key, Content content, const Condition& condition,
                                     const Quorums& quorums) {
  CO_TRY(check_write(key, content, coordinator_.peers.topology()->props(key.prefix())));
  CO_TRY_ASSIGN(Object seen, co_await read_for_condition(coordinator_, key, quorums));
  ObjectWrite change{std::move(content)};
  co_return co_await write_object_if(coordinator_, key, std::move(change), seen, condition, quorums);
}

Task<Result<Object>> Objects::remove(const Key& key, const std::optional<VersionVector>& context, const Quorums& asked,
                                     const Condition* condition) {
  Quorums quorums = asked;
  const std::optional<Quorum> both =
      asked.rw ? asked.rw : coordinator_.peers.topology()->props(key.prefix()).quorums.rw;
  if (asked.rw || both != Quorum::majority) quorums = inherit(asked, {.r = both, .w = both});
  CO_TRY_ASSIGN(const std::string copy, co_await read_copy(coordinator_, key, Ask::extract, quorums));
  if (is_other_kind(copy)) {
    if (condition != nullptr) co_return holds_other_kind();
    CO_TRY_ASSIGN(const std::uint64_t erased, co_await erase_values(coordinator_, std::span(&key, 1), quorums));
    co_return Object{{}, std::vector<Sibling>(erased)};
  }
  CO_TRY_ASSIGN(Object before, shown_in(coordinator_, key, copy));
  // An erasure or a tombstone is written again, as the one that was read may not be on a quorum.
  if (before.siblings.empty()) {
    if (!copy.empty()) CO_TRY(co_await write_again(coordinator_, key, copy, quorums));
    co_return before;
  }
  ObjectWrite change;
  change.content.deleted = true;
  if (condition != nullptr && before.live()) {
    CO_TRY(co_await write_object_if(coordinator_, key, std::move(change), before, *condition, quorums));
    co_return before;
  }
  stamp(coordinator_, key, change);
  change.context = before.live() && context ? *context : before.clock;
  change.overwrite = before.live() && coordinator_.peers.topology()->props(key.prefix()).latest_wins();
  CO_TRY(co_await write_object(coordinator_, key, std::move(change), quorums));
  co_return before;
}

Task<Status> Objects::restore(const Key& key, Object object) {
  const auto topology = coordinator_.topology();
  const BucketProps& props = topology->props(key.prefix());
  const Quorums quorums;
  bool first = true;
  const std::int64_t now = coordinator_.loop.wall_clock();
  object = as_shown(std::move(object), props, now);
  for (Sibling& sibling : object.siblings) {
    if (sibling.content.deleted) continue;
    CO_TRY(check_write(key, sibling.content, props));
    ObjectWrite change{std::move(sibling.content)};
    change.modified = props.latest_wins() || props.in_memory() ? now : std::min(sibling.modified, now);
    change.expires = sibling.expires;
    change.overwrite = std::exchange(first, false);
    CO_TRY(co_await write_object(coordinator_, key, std::move(change), quorums));
  }
  co_return ok;
}

}  // namespace dendro
