#include "storage/store/usage_tally.h"

#include <algorithm>

#include "storage/kinds.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

constexpr std::size_t buckets_per_page = 256;

}  // namespace

// The head of a day only describes its packing, which differs between replicas.
Usage Usage::of(KeyView key, const layout::Head& head, const Value& value) {
  if (head.tombstone || head.digest == 0) return {};
  const Extent extent = value.extent();
  const std::size_t name_bytes = key.bytes.size() - key.prefix().size();
  return {.bytes = extent.part_bytes + (head.kind == Kind::sensor_day ? 0 : name_bytes + head.body.size()),
          .keys = extent.exists ? 1U : 0U,
          .readings = extent.readings};
}

void Usage::add(const Usage& other) { *this = {bytes + other.bytes, keys + other.keys, readings + other.readings}; }

void Usage::subtract(const Usage& other) {
  *this = {bytes - other.bytes, keys - other.keys, readings - other.readings};
}

Usage& BucketUsage::in_partition(std::uint32_t partition) {
  const auto found = std::ranges::lower_bound(partitions, partition, {}, [](const auto& entry) { return entry.first; });
  if (found != partitions.end() && found->first == partition) return found->second;
  return partitions.emplace(found, partition, Usage())->second;
}

void UsageTally::change(KeyView key, const Usage& before, const Usage& after) {
  if (before == after) return;
  const std::scoped_lock lock(mutex_);
  auto bucket = buckets_.find(key.prefix());
  if (bucket == buckets_.end()) {
    overflowed_ = overflowed_ || buckets_.size() == limits::tallied_buckets;
    if (overflowed_) return;
    bucket = buckets_.emplace(key.prefix(), Tallied()).first;
  }
  auto& [usage, days] = bucket->second;
  Usage& sum = usage.in_partition(partition_of(key.point, partitions_));
  sum.add(after);
  sum.subtract(before);
  if (sum == Usage()) std::erase_if(usage.partitions, [](const auto& entry) { return entry.second == Usage(); });
  if (is_bulky(key) && before.keys != after.keys) {
    const std::uint64_t series = series_hash(key);
    Days& of_series = days[series];
    of_series.count += static_cast<std::uint32_t>(after.keys - before.keys);
    of_series.last = std::max(of_series.last, day_in_key(key).value_or(INT32_MIN));
    if (of_series.count == 0) days.erase(series);
  }
  if (usage.partitions.empty() && days.empty()) buckets_.erase(bucket);
}

Result<UsagePage> UsageTally::page(const UsageRange& range) const {
  const std::scoped_lock lock(mutex_);
  if (overflowed_ && !(range.single && buckets_.contains(range.from))) {
    return error(Errc::too_large, "a node has over {} buckets, which is too many to list their usage: name one",
                 limits::tallied_buckets);
  }
  UsagePage page;
  std::size_t series = 0;
  for (auto next = buckets_.lower_bound(range.from); next != buckets_.end(); ++next) {
    const auto& [bucket, tallied] = *next;
    if (range.single && bucket != range.from) break;
    if (page.buckets.size() == buckets_per_page || series * sizeof series >= limits::page_bytes) {
      page.next = bucket;
      break;
    }
    BucketUsage& usage = page.buckets.emplace_back(BucketUsage{bucket, tallied.usage.partitions, {}});
    if (!range.with_series) continue;
    for (const auto& [hash, days] : tallied.days) {
      if (days.last >= range.first_day) usage.series.push_back(hash);
    }
    series += usage.series.size();
  }
  return page;
}

}  // namespace dendro
