#pragma once

#include "coordinator/coordinator.h"
#include "coordinator/usage/usage.h"
#include "storage/object/object.h"
#include "vnode/background.h"

namespace dendro {

// What a write may add to its bucket.
struct Growth {
  std::uint64_t bytes = 0;
  std::uint64_t items = 0;            // New keys or records.
  std::vector<std::uint64_t> series;  // The series_hash() of those that it writes to, new or not.
};

// Null if the owner of the bucket has none. `bucket` is a Key::prefix().
const Quota* find_quota(const Document& document, std::string_view bucket);

inline bool has_quota(Coordinator& coordinator, std::string_view bucket) {
  return find_quota(coordinator.peers.topology()->document(), bucket) != nullptr;
}

// Refuses a write that would take the owner past its quota, with Cause::over_quota.
//
// Each loop measures the usage about once a second, and between two measurements lets in no more than a small share of
// what room was left. So a write far from the quota costs no message, and one close to it is weighed against fresh
// figures. Writes that are under way together can overshoot. If the usage cannot be measured, the write is let in.
Task<Status> admit_growth(Coordinator& coordinator, std::string_view bucket, Growth growth);

// Its value and all its metadata.
std::uint64_t usage_of(const Content& content);

// For a write of `bytes` to a key. If that is too much for a new key, it is weighed as a write to one that exists, if
// it does, and less the object's values if it `replaces` them.
Task<Status> admit_value(Coordinator& coordinator, const Key& key, std::uint64_t bytes, bool replaces);

struct QuotaChange {
  std::optional<std::uint64_t> bytes;  // Zero lifts the limit.
  std::optional<std::uint64_t> items;
};

Task<Status> set_quota(Coordinator& coordinator, const BucketId& owner, QuotaChange change);

// Logs when an owner comes close to its quota or reaches it, and counts those that have.
BackgroundJob quota_job(Coordinator& coordinator);

}  // namespace dendro
