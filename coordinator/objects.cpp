#include "coordinator/objects.h"

#include <algorithm>

#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "storage/object/object_value.h"

namespace dendro {
namespace {

bool latest_wins(const BucketProps& props) { return props.last_write_wins || props.allow_mult == false; }

Object as_shown(Object object, const BucketProps& props) {
  if (latest_wins(props) && object.siblings.size() > 1) {
    const auto age = [](const Sibling& sibling) { return std::pair(sibling.modified, sibling.tag); };
    Sibling latest = std::move(*std::ranges::max_element(object.siblings, std::less{}, age));
    object.siblings.clear();
    object.siblings.push_back(std::move(latest));
  }
  return object;
}

Status check_key(const Key& key) {
  if (key.type() != sensors_type) return ok;
  return error(Errc::invalid, "the bucket type {} holds sensor data, not objects", sensors_type);
}

struct Written {
  Object object;
  // Set if a replica holds a value that may be older than this write, and that this write did not cover.
  std::optional<VersionVector> missed;
};

Task<Result<Written>> write_once(Site& site, const Key& key, const Write& write, ObjectWrite& change,
                                 Attempts& attempts) {
  change.tag = site.loop.random();
  const std::function<std::string(bool)> encoded = [&change](bool repeated) {
    change.repeated = repeated;
    return encode_tagged(Kind::object, change);
  };
  CO_TRY_ASSIGN(const Ordered ordered, co_await order(site, key, write, encoded, attempts));
  ChangeList changes{std::string(key.prefix())};
  changes.add(key, ordered.copy);
  CO_TRY_ASSIGN(const auto remarks, co_await replicate(site, changes, write, attempts, &ordered));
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

Task<Result<Object>> write_object(Site& site, const Key& key, ObjectWrite change, const Quorums& quorums) {
  const Write write{quorums, change.content.deleted};
  if (change.modified == 0) change.modified = site.loop.wall_clock();
  Attempts attempts(site);
  CO_TRY_ASSIGN(Written written, co_await write_once(site, key, write, change, attempts));
  // Every value acknowledged before the write began is on a replica that has replied, so a second round covers them
  // all.
  if (change.overwrite && written.missed) {
    change.context = std::move(*written.missed);
    CO_TRY_ASSIGN(written, co_await write_once(site, key, write, change, attempts));
  }
  co_return std::move(written.object);
}

}  // namespace

Task<Result<Object>> Objects::get(const Key& key, const Quorums& quorums) {
  CO_TRY(check_key(key));
  const Inquiry whole{Ask::answer, ask_whole_object, {}};
  CO_TRY_ASSIGN(const auto findings, co_await read_agreed(shard_, std::span(&key, 1), whole, quorums));
  CO_TRY_ASSIGN(Object object, object_of_copy(findings.front().bytes));
  co_return as_shown(std::move(object), shard_.peers.topology()->props(key.prefix()));
}

Task<Result<Object>> Objects::put(const Key& key, Content content, const std::optional<VersionVector>& context,
                                  const Quorums& quorums) {
  CO_TRY(check_key(key));
  if (content.value.size() > limits::value_bytes) {
    co_return error(Errc::too_large, "the value has {} bytes; the limit is {}", content.value.size(),
                    limits::value_bytes);
  }
  const BucketProps props = shard_.peers.topology()->props(key.prefix());
  ObjectWrite change{std::move(content)};
  change.context = context.value_or(VersionVector{});
  change.overwrite = latest_wins(props) || (!context && !props.allow_mult.has_value());
  CO_TRY_ASSIGN(Object object, co_await write_object(shard_, key, std::move(change), quorums));
  co_return as_shown(std::move(object), props);
}

Task<Result<Object>> Objects::remove(const Key& key, const std::optional<VersionVector>& context,
                                     const Quorums& quorums) {
  CO_TRY_ASSIGN(Object before, co_await get(key, quorums));
  // A tombstone is written again, as the one that was read may not be on a quorum.
  if (before.siblings.empty()) co_return before;
  ObjectWrite change;
  change.content.deleted = true;
  change.context = before.live() && context ? *context : before.clock;
  change.overwrite = before.live() && latest_wins(shard_.peers.topology()->props(key.prefix()));
  CO_TRY(co_await write_object(shard_, key, std::move(change), quorums));
  co_return before;
}

Task<Status> Objects::restore(const Key& key, Object object) {
  CO_TRY(check_key(key));
  const BucketProps props = shard_.peers.topology()->props(key.prefix());
  const Quorums quorums;
  bool first = true;
  object = as_shown(std::move(object), props);
  for (Sibling& sibling : object.siblings) {
    if (sibling.content.deleted) continue;
    ObjectWrite change{std::move(sibling.content)};
    change.modified = latest_wins(props) ? 0 : sibling.modified;
    change.overwrite = std::exchange(first, false);
    CO_TRY(co_await write_object(shard_, key, std::move(change), quorums));
  }
  co_return ok;
}

}  // namespace dendro
