#include "storage/store/usage_page.h"

#include <algorithm>

#include "storage/kinds.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

Result<UsagePage> count_bucket(Store& store, std::size_t partitions, const UsageRange& range) {
  UsageTally tally(partitions);
  const auto cursor = store.engine().cursor(Walk::once);
  cursor->seek(layout::row_in(layout::heads, range.from));
  for (bool whole = false; !whole;) {
    TRY_ASSIGN(whole, add_heads(*cursor, range.from, tally, nullptr));
  }
  return tally.page(range);
}

BucketUsage& bucket_in(UsagePage& page, std::string_view bucket) {
  const auto found = std::ranges::lower_bound(page.buckets, bucket, {}, &BucketUsage::bucket);
  if (found != page.buckets.end() && found->bucket == bucket) return *found;
  return *page.buckets.insert(found, {.bucket = std::string(bucket)});
}

// In slices, as the lane waits for the mutex.
void add_tails(Tails& tails, std::size_t partitions, const UsageRange& range, UsagePage& page) {
  const std::string end = range.single ? after_prefix(range.from) : page.next;
  for (std::string from = range.from;;) {
    const std::scoped_lock lock(tails.mutex);
    auto next = tails.ordered.lower_bound(from);
    for (std::size_t left = limits::page_entries; left > 0; --left, ++next) {
      if (next == tails.ordered.end() || (!end.empty() && next->first >= end)) return;
      const KeyView key = KeyView::of(next->first);
      const Extent extent = next->second.tail->extent();
      BucketUsage& usage = bucket_in(page, key.prefix());
      usage.in_partition(partition_of(key.point, partitions))
          .add({.bytes = extent.part_bytes, .readings = extent.readings});
      if (range.with_series && day_in_key(key) >= range.first_day) usage.series.push_back(series_hash(key));
    }
    if (next == tails.ordered.end()) return;
    from = next->first;
  }
}

}  // namespace

Result<bool> add_heads(Cursor& cursor, std::string_view prefix, UsageTally& tally, DigestTree* tree) {
  const std::string start = layout::row_in(layout::heads, prefix);
  for (std::size_t step = 0; step < limits::page_entries; ++step) {
    TRY(cursor.status());
    if (!cursor.valid() || !cursor.key().starts_with(start)) return true;
    TRY_ASSIGN(const Key key, Key::from_bytes(cursor.key().substr(1)));
    TRY_ASSIGN(const layout::Head head, layout::decode_head(cursor.value()));
    if (tree != nullptr) tree->change(key, 0, head.digest);
    // A value that does not load is for reads to report, and must not keep the others from being repaired.
    if (const auto value = load_value(head.kind, head.body)) tally.change(key, {}, Usage::of(key, head, **value));
    cursor.next();
  }
  return false;
}

Result<UsagePage> usage_page(Store& store, const UsageTally& tally, const UsageRange& range) {
  auto page = tally.page(range);
  if (!page && range.single) page = count_bucket(store, tally.partitions(), range);
  if (!page) return page;
  for (std::size_t lane = 0; lane < store.lanes(); ++lane)
    add_tails(store.tails(lane), tally.partitions(), range, *page);
  for (BucketUsage& usage : page->buckets) {
    std::ranges::sort(usage.series);
    usage.series.erase(std::unique(usage.series.begin(), usage.series.end()), usage.series.end());
  }
  return page;
}

}  // namespace dendro
