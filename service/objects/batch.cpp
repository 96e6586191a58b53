#include "service/objects/batch.h"

#include <set>
#include <unordered_set>

#include "base/limits_objects.h"
#include "coordinator/usage/quotas.h"
#include "service/objects/buckets.h"
#include "service/objects/object_calls.h"
#include "service/operations/operations.h"

namespace dendro::service {
namespace {

// Enough to fill a commit, and few enough that large values stay within what the replicas take at once.
constexpr std::size_t writes_at_once = 256;
constexpr std::size_t reads_at_once = 32;
constexpr std::size_t written_bytes_at_once = 4 * limits::mib;
constexpr std::size_t reads_together = 256;
constexpr std::size_t writes_together = 1024;
constexpr std::size_t bytes_together = limits::mib;
constexpr std::size_t few_writes = 32;

class BatchRun {
 public:
  BatchRun(Session& session, Objects objects, const Quorums& quorums, bool under_quota)
      : session_(session), objects_(objects), quorums_(quorums), under_quota_(under_quota) {}

  // The items go together for as long as they can, and the rest one by one.
  Task<> run(BatchVerb verb, std::span<BatchItem> items) {
    while (!items.empty() && verb != BatchVerb::remove) {
      Task<std::size_t> some = verb == BatchVerb::get ? read_some(items) : put_some(items);
      const std::size_t done = co_await some;
      if (done == 0) break;
      items = items.subspan(done);
    }
    co_await run_each(verb, items);
  }

 private:
  Task<> run_each(BatchVerb verb, std::span<BatchItem> items) {
    TaskGroup<std::size_t> running(session_.scope());
    std::set<std::string_view> busy;
    std::vector<std::size_t> sizes(items.size());
    std::size_t bytes = 0;
    for (std::size_t next = 0; next < items.size() || running.running() > 0;) {
      if (next < items.size() && items[next].done) {
        ++next;
        continue;
      }
      const bool has_room = running.running() < (verb == BatchVerb::get ? reads_at_once : writes_at_once) &&
                            bytes < written_bytes_at_once;
      if (next < items.size() && has_room && busy.insert(items[next].key.bytes()).second) {
        if (items[next].load) items[next].load(items[next]);
        bytes += sizes[next] = items[next].content.value().size() + unfolded_bytes(items[next].content.get());
        running.start(run_item(verb, items[next], next));
        ++next;
        continue;
      }
      const std::size_t done = co_await running.next();
      busy.erase(items[done].key.bytes());
      bytes -= sizes[done];
    }
  }

  // Returns how many of the first items it has done, as does put_some().
  Task<std::size_t> read_some(std::span<BatchItem> items) {
    if (!has_room_in_reply()) co_return 0;
    items = items.first(std::min(items.size(), reads_together));
    std::vector<Key> keys;
    keys.reserve(items.size());
    for (const BatchItem& item : items) keys.push_back(item.key);
    auto found = co_await counted_get_small(objects_, std::move(keys), quorums_);
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i].done = found[i].has_value();
      if (found[i]) items[i].outcome = take(items[i], std::move(*found[i]));
    }
    co_await run_each(BatchVerb::get, items);
    co_return items.size();
  }

  Task<std::size_t> put_some(std::span<BatchItem> items) {
    // A quota does not see the writes that it has admitted until they are made.
    if (only_adds(items.front().key) || under_quota_) co_return 0;
    std::vector<PlainPut> puts;
    std::vector<BatchItem*> taken;
    std::unordered_set<std::string_view> busy;
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < std::min(items.size(), writes_together) && bytes < bytes_together; ++count) {
      BatchItem& item = items[count];
      const bool is_plain =
          !item.load && !item.basis.conditions.any() && item.content.value().size() <= limits::inline_value_bytes;
      if (!is_plain || !busy.insert(item.key.bytes()).second) break;
      bytes += item.content.value().size() + unfolded_bytes(item.content.get());
    }
    // Each of a few would wait for syncs of its own.
    if (count < std::min(items.size(), few_writes)) co_return 0;
    for (BatchItem& item : items.first(count)) {
      auto content = std::move(item.content).finish();
      if (!content) {
        item.outcome = content.error();
        continue;
      }
      puts.push_back({item.key, std::move(*content), std::move(item.basis.context)});
      taken.push_back(&item);
    }
    std::vector<Status> outcomes = co_await counted_put_all(objects_, std::move(puts), quorums_);
    for (std::size_t i = 0; i < taken.size(); ++i) taken[i]->outcome = std::move(outcomes[i]);
    co_return count;
  }

  bool only_adds(const Key& key) { return !session_.allows(Right::read, Resource::bucket(key.type(), key.bucket())); }

  Task<std::size_t> run_item(BatchVerb verb, BatchItem& item, std::size_t index) {
    Task<Status> work = verb == BatchVerb::get ? read(item) : verb == BatchVerb::put ? put(item) : remove(item);
    item.outcome = co_await work;
    co_return index;
  }

  Status has_room_in_reply() const {
    if (!memory_ || read_bytes_ < limits::batch_bytes) return memory_;
    return error(Errc::too_large, "the reply has reached its limit of {} bytes; ask for this key again",
                 limits::batch_bytes);
  }

  Task<Status> read(BatchItem& item) {
    CO_TRY(has_room_in_reply());
    CO_TRY_ASSIGN(Object object, co_await counted_get(objects_, item.key, quorums_));
    co_return take(item, std::move(object));
  }

  Status take(BatchItem& item, Object object) {
    TRY(has_room_in_reply());
    for (const Sibling& sibling : object.siblings)
      read_bytes_ += sibling.content.value.size() + metadata_bytes(sibling.content) + unfolded_bytes(sibling.content);
    memory_ = session_.input().grow_to(2 * read_bytes_);  // By now the values that were put have gone.
    TRY(memory_);
    item.found = object.live();
    item.object = std::move(object);
    return ok;
  }

  Task<Status> put(BatchItem& item) {
    CO_TRY_ASSIGN(Content content, std::move(item.content).finish());
    item.basis.only_adds = only_adds(item.key);
    CO_TRY(co_await counted_put(objects_, item.key, std::move(content), std::move(item.basis), quorums_));
    co_return ok;
  }

  Task<Status> remove(BatchItem& item) {
    CO_TRY_ASSIGN(const Removal removal, co_await counted_remove(objects_, item.key, std::move(item.basis), quorums_));
    item.found = removal.was_live;
    co_return ok;
  }

  Session& session_;
  Objects objects_;
  const Quorums& quorums_;
  bool under_quota_;
  std::size_t read_bytes_ = 0;
  Status memory_ = ok;  // Once the node has had no room for a value, no more are read.
};

// Authorises and charges all lists, before any is begun.
Status admit_lists(Session& session, const BatchLists& lists, const BucketId& bucket) {
  const std::string prefix = Key::bucket_prefix(bucket.type, bucket.name);
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const BatchVerb verb : batch_verbs) {
    const auto& items = lists[static_cast<std::size_t>(verb)];
    if (!items) continue;
    TRY(authorize_bucket(session, verb == BatchVerb::get ? Right::read : Right::write, bucket.type, bucket.name));
    if (verb != BatchVerb::get && verb != BatchVerb::put) TRY(authorize_removal(session, resource_of(bucket)));
    count += items->size();
    for (const BatchItem& item : *items) {
      if (item.key.prefix() != prefix) return error(Errc::invalid, "the keys of a batch must be of one bucket");
      bytes += item.content.get().value.size() + unfolded_bytes(item.content.get());
    }
  }
  if (count > limits::batch_items) return error(Errc::too_large, "a batch has at most {} items", limits::batch_items);
  return session.input().grow_to(bytes);
}

}  // namespace

Task<Status> run_batch(Session& session, const BucketId& bucket, BatchLists& lists, const Quorums& quorums) {
  CO_TRY_ASSIGN(Coordinator* const cluster, find_bucket(session, bucket.type, bucket.name));
  CO_TRY(admit_lists(session, lists, bucket));
  BatchRun batch(session, Objects(*cluster), quorums,
                 has_quota(*cluster, Key::bucket_prefix(bucket.type, bucket.name)));
  for (const BatchVerb verb : batch_verbs) {
    if (auto& items = lists[static_cast<std::size_t>(verb)]) co_await batch.run(verb, *items);
  }
  co_return ok;
}

std::size_t unfolded_bytes(const Content& content) {
  std::size_t bytes = content.headers.size() * sizeof(content.headers.front()) + content.links.size() * sizeof(Link);
  for (const IndexEntry& entry : content.indexes) bytes += sizeof entry + entry.index.size();
  return bytes;
}

std::size_t metadata_bytes(const Content& content) {
  return content.content_type.size() + encode(content.headers).size() + encode(content.indexes).size() +
         encode(content.links).size();
}

}  // namespace dendro::service
