#include "coordinator/objects/buckets.h"

#include "base/bounded.h"
#include "coordinator/quorum/erase.h"

namespace dendro {
namespace {

constexpr std::size_t buckets_checked_at_once = 32;

Task<Status> keep_if_live(Buckets buckets, const std::string& type, std::string& name) {
  const BucketId bucket{type, name};
  CO_TRY_ASSIGN(const bool live, co_await buckets.has_values(bucket));
  if (!live) name.clear();
  co_return ok;
}

}  // namespace

Scan Buckets::list(ScanSpec spec) {
  spec.ask = Ask::live;
  return {coordinator_, std::move(spec)};
}

Task<Result<bool>> Buckets::has_values(BucketId bucket) {
  constexpr std::uint32_t first_few_keys = 8;
  Scan scan = list({std::move(bucket), {}, {}, {}, first_few_keys});
  CO_TRY_ASSIGN(const auto found, co_await scan.next());
  co_return !found.empty();
}

Task<Result<std::vector<std::string>>> Buckets::names(BucketRange range,
                                                      std::function<bool(const std::string&)> wanted) {
  const std::size_t names_max = range.names_max = std::min<std::uint32_t>(range.names_max, limits::page_entries);
  std::vector<std::string> live;
  for (bool more = true; more && live.size() < names_max;) {
    CO_TRY_ASSIGN(std::vector<std::string> page, co_await list_buckets(coordinator_, range));
    more = page.size() == range.names_max;
    if (more) range.from = page.back() + '\0';
    range.names_max = std::min<std::uint32_t>(2 * range.names_max, limits::page_entries);
    std::erase_if(page, [&](const std::string& name) { return !wanted(name); });
    const auto check = [&](std::string& name) { return keep_if_live(*this, range.type, name); };
    CO_TRY(co_await run_bounded(coordinator_.scope, page, buckets_checked_at_once, check));
    for (std::string& name : page) {
      if (!name.empty() && live.size() < names_max) live.push_back(std::move(name));
    }
  }
  co_return live;
}

Task<Result<std::uint64_t>> Buckets::drop(const BucketId& bucket) {
  const Quorums quorums = sure_quorums(*coordinator_.topology(), Key::bucket_prefix(bucket.type, bucket.name));
  return erase_scanned(coordinator_, {bucket, {}, {}, quorums});
}

}  // namespace dendro
