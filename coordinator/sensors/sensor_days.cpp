#include "coordinator/sensors/sensor_days.h"

namespace dendro {

namespace {

// More days than this are all but sure to lie on every set of replicas.
constexpr std::size_t days_located_max = 1024;

// Empty unless the filter names its series exactly, and they have few days in the span.
std::vector<std::uint64_t> points_of_days(const std::string& company, const SeriesFilter& filter, TimeSpan span) {
  const auto is_name = [](const std::string& pattern) {
    return is_exact(pattern) && check_name_pattern("name", pattern);
  };
  const std::size_t days = day_of(span.to - 1) - day_of(span.from) + 1;
  std::vector<std::uint64_t> points;
  if (filter.serials.size() * filter.channels.size() > days_located_max / days ||
      !std::ranges::all_of(filter.serials, is_name) || !std::ranges::all_of(filter.channels, is_name))
    return points;
  for (const std::string& serial : filter.serials) {
    for (const std::string& channel : filter.channels) {
      const SeriesName series{without_escapes(serial), without_escapes(channel)};
      for (std::int32_t day = day_of(span.from); day <= day_of(span.to - 1); ++day)
        points.push_back(header_key(company, series, day).point());
    }
  }
  return points;
}

// Leaves out the series that only the replicas' wider filter takes. Empty if there can be none.
std::function<bool(std::string_view)> narrowing_to(const std::string& company, const SeriesFilter& filter) {
  if (filter_for_replicas(filter) == filter) return {};
  return [filter, names = SeriesOfKeys(company), last = SeriesName(), taken = false](std::string_view key) mutable {
    const auto series = names.of(key);
    if (!series) return true;  // The scan's reader reports a malformed key.
    if (**series != last) taken = filter.takes(last = **series);
    return taken;
  };
}

}  // namespace

ScanSpec day_scan(const std::string& company, const SeriesFilter& filter, TimeSpan span, const Quorums& quorums,
                  std::size_t shares) {
  return {.bucket = {std::string(sensors_type), company},
          .key_filters = encode_day_filters(company, filter, span, shares),
          .quorums = quorums,
          .points = points_of_days(company, filter, span),
          .wanted = narrowing_to(company, filter)};
}

// The other nodes are taken to have as many cores as this
// one, which its lanes tell. A large cluster gets fewer: its nodes alone keep a query fed, and each scan holds pages
// here.
std::size_t shares_of(Coordinator& coordinator) {
  constexpr std::size_t shares_max = 4;
  constexpr std::size_t shares_of_all_nodes = 12;
  const std::size_t for_cores = std::clamp<std::size_t>(coordinator.store.lanes() / 2, 2, shares_max);
  return std::clamp<std::size_t>(shares_of_all_nodes / coordinator.topology()->document().members.size(), 1, for_cores);
}

std::string bucket_of_company(Coordinator& coordinator, const std::string& company) {
  return coordinator.peers.topology()->document().company_bucket(company);
}

Result<const SeriesName*> SeriesOfKeys::of(std::string_view name) {
  if (prefix_.empty() || !name.starts_with(prefix_)) {
    auto key = parse_sensor_key(company_, name);
    if (!key) return error(Errc::corrupt, "a node sent a key that is not a sensor's");
    series_ = std::move(key->series);
    prefix_ = series_prefix(company_, series_);
  }
  return &series_;
}

Task<Status> for_each_day(Coordinator& coordinator, ScanSpec spec, const DayVisitor& visit) {
  SeriesOfKeys names(spec.bucket.name);
  spec.question = ask(DayQuestion::extent);
  for (Scan scan(coordinator, std::move(spec));;) {
    CO_TRY_ASSIGN(const auto days, co_await scan.next());
    if (days.empty()) co_return ok;
    for (const Found& day : days) {
      CO_TRY_ASSIGN(const auto extent, decode<DayExtent>(day.bytes, "answer of a replica"));
      CO_TRY_ASSIGN(const SeriesName* series, names.of(day.name));
      if (extent.count > 0 && !visit(*series, extent)) co_return ok;
    }
  }
}

Task<Result<bool>> has_readings(Coordinator& coordinator, const std::string& company, SeriesFilter filter,
                                TimeSpan span, Quorums quorums) {
  constexpr std::uint32_t first_few_keys = 16;
  if (span.from >= span.to) co_return false;
  ScanSpec spec = day_scan(coordinator.topology()->document().company_bucket(company), filter, span, quorums);
  spec.page_entries = first_few_keys;
  bool found = false;
  const DayVisitor stop = [&](const SeriesName& /*series*/, const DayExtent& /*extent*/) {
    found = true;
    return false;
  };
  CO_TRY(co_await for_each_day(coordinator, std::move(spec), stop));
  co_return found;
}

}  // namespace dendro
