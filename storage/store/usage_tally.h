#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "base/flat.h"
#include "storage/store/layout.h"

namespace dendro {

// What some values take, in one copy and before compression. Sums wrap, so they may be made in any order.
struct Usage {
  std::uint64_t bytes = 0;
  std::uint64_t keys = 0;
  std::uint64_t readings = 0;
  DENDRO_FIELDS(bytes, keys, readings)
  bool operator==(const Usage&) const = default;

  // Of one value, with this head.
  static Usage of(KeyView key, const layout::Head& head, const Value& value);
  void add(const Usage& other);
  void subtract(const Usage& other);
};

// What one node holds of one bucket.
struct BucketUsage {
  std::string bucket;                                       // A Key::prefix().
  std::vector<std::pair<std::uint32_t, Usage>> partitions;  // Ascending.
  Flat<std::uint64_t> series;                               // Of a company: the series_hash() of each, ascending.
  DENDRO_FIELDS(bucket, partitions, series)

  Usage& in_partition(std::uint32_t partition);
};

struct UsageRange {
  std::string from;     // The least Key::prefix().
  bool single = false;  // Only that bucket.
  bool with_series = true;
  std::int32_t first_day = INT32_MIN;  // Series that ended before it are left out.
  DENDRO_FIELDS(from, single, with_series, first_day)
};

struct UsagePage {
  std::vector<BucketUsage> buckets;  // In order.
  std::string next;                  // The bucket at which the next page begins. Empty at the end.
  DENDRO_FIELDS(buckets, next)
};

// The usage of a node's stored values, by bucket and partition. Any thread may call.
class UsageTally {
 public:
  explicit UsageTally(std::size_t partitions) : partitions_(partitions) {}

  std::size_t partitions() const { return partitions_; }
  void change(KeyView key, const Usage& before, const Usage& after);
  // Leaves the series in no order. Errc::too_large if the range may have a bucket that came after
  // limits::tallied_buckets others.
  Result<UsagePage> page(const UsageRange& range) const;

 private:
  struct Days {
    std::uint32_t count = 0;
    std::int32_t last = INT32_MIN;  // It may have been erased since.
  };
  struct Tallied {
    BucketUsage usage;                             // Only its partitions, and none of them empty.
    std::unordered_map<std::uint64_t, Days> days;  // By series.
  };

  const std::size_t partitions_;
  mutable std::mutex mutex_;
  std::map<std::string, Tallied, std::less<>> buckets_;
  bool overflowed_ = false;  // For good, as a bucket that was once left out cannot be taken up half way.
};

}  // namespace dendro
