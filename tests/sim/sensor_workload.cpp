#include <fmt/ranges.h>

#include <algorithm>

#include "storage/sensor/chunk.h"
#include "tests/sim/history.h"

namespace dendro::sim {
namespace {

constexpr std::size_t series_count = 3;
constexpr Nanos tick = 5 * 60 * nanos_per_second;
constexpr std::size_t ticks = 3 * nanos_per_day / tick;

class SensorReadings final : public Checked {
 public:
  using Checked::Checked;

  Task<> step() override {
    // The last series is quiet, so that its erased days stay empty for long enough to be reaped.
    const std::size_t series = world_.below(world_.one_in(4) ? series_count : series_count - 1);
    if (world_.one_in(3)) {
      static_cast<void>(co_await read());
    } else if (world_.one_in(10)) {
      co_await list_series();
    } else if (world_.one_in(series == series_count - 1 ? 2 : 10)) {
      co_await erase(series);
    } else {
      co_await write(series);
    }
  }

  Task<> audit() override {
    const auto raw = co_await read();
    SensorQuery query;
    query.grid = Grid{world_.one_in(2) ? 2 * nanos_per_day : 7 * 60 * nanos_per_second, 0};
    const auto reduced = co_await any_client().query(query);
    if (!raw || !reduced) co_return violation("a healthy cluster failed a query");
    // The values are small integers, so their sums are exact in any order.
    std::map<std::pair<std::string, Nanos>, std::pair<std::uint64_t, double>> expected;
    for (const auto& [serial, points] : *raw) {
      for (const auto& [time, value] : points) {
        auto& [count, sum] = expected[{serial, query.grid->bucket(time).from}];
        ++count;
        sum += value;
      }
    }
    decltype(expected) found;
    for (const QueryPiece& piece : *reduced) {
      for (const Bucket& bucket : piece.buckets)
        found[{piece.series.serial, bucket.start}] = {bucket.summary.count, bucket.summary.sum};
    }
    if (found != expected) violation("the reduced answer differs from the raw readings");
    co_await audit_catalogue(*raw);
  }

 private:
  struct Erasure : Attempt {
    TimeSpan span;
    std::optional<double> spares;  // For a replacing write: its own value.
  };
  struct Series {
    std::map<Point, std::vector<std::shared_ptr<Attempt>>> deliveries;
    std::deque<Erasure> erasures;
    std::vector<Point> last_delivery;
    std::size_t live_tick = 0;
  };

  Task<> audit_catalogue(const std::map<std::string, std::vector<Point>>& raw) {
    const auto listed = co_await any_client().series();
    const auto latest = co_await any_client().latest();
    if (!listed || !latest) co_return violation("a healthy cluster failed to list its series");
    std::map<std::string, std::tuple<Nanos, Nanos, std::uint64_t, Point>> expected;
    for (const auto& [serial, points] : raw) {
      if (!points.empty()) expected[serial] = {points.front().first, points.back().first, points.size(), points.back()};
    }
    decltype(expected) found;
    for (const SeriesInfo& info : *listed) found[info.series.serial] = {info.first, info.last, info.count, {}};
    for (Readings readings; const QueryPiece& piece : *latest) {
      INVARIANT(unpack_chunk(piece.chunk, readings));
      std::get<Point>(found[piece.series.serial]) = {readings.times.back(), readings.values.back()};
    }
    if (found != expected) violation("the series are listed as {}, and their readings are {}", found, expected);
  }

  // Amid writes and faults, a series' span must hold each reading that a query would have to show.
  Task<> list_series() {
    const Duration begun = world_.now();
    const auto listed = co_await any_client().series();
    for (std::size_t index = 0; listed && index < series_count; ++index) {
      const auto info = std::ranges::find(*listed, SeriesName{serial_of(index), "1"}, &SeriesInfo::series);
      for (const auto& [point, attempts] : series_[index].deliveries) {
        if (info == listed->end() || point.first < info->first || point.first > info->last)
          check(index, point, attempts, false, begun);
      }
    }
  }

  static std::string serial_of(std::size_t series) { return fmt::format("S-{}", series); }
  Nanos any_time() { return first_day + static_cast<Nanos>(world_.below(ticks)) * tick; }

  // The next live reading, a burst from any time, or the last delivery again.
  std::vector<Point> next_delivery(Series& series) {
    if (!series.last_delivery.empty() && world_.one_in(8)) return series.last_delivery;
    const auto value = static_cast<double>(++written_);
    if (world_.one_in(2))
      return {{first_day + static_cast<Nanos>(ticks + series.live_tick++ - world_.below(3)) * tick, value}};
    std::vector<Point> points;
    for (Nanos time = any_time(); points.empty() || !world_.one_in(6);
         time += static_cast<Nanos>(1 + world_.below(20)) * tick) {
      points.emplace_back(time, value);
    }
    return points;
  }

  Task<> write(std::size_t index) {
    Series& series = series_[index];
    const std::vector<Point> points = next_delivery(series);
    const bool repeated = std::exchange(series.last_delivery, points) == points;
    std::vector<std::shared_ptr<Attempt>> attempts;
    attempts.reserve(points.size());
    for (const Point& point : points) {
      attempts.push_back(series.deliveries[point].emplace_back(std::make_shared<Attempt>(Attempt{world_.now()})));
    }
    // A replacing write is an erase of the other values at each of its instants.
    std::vector<Erasure*> replacements;
    if (!repeated && world_.one_in(5)) {
      for (const auto& [time, value] : points) {
        replacements.push_back(&series.erasures.emplace_back(Erasure{{world_.now()}, {time, time + 1}, value}));
      }
    }
    const OnConflict on_conflict = replacements.empty() ? OnConflict::refuse : OnConflict::replace;
    const auto report = co_await any_client().write(serial_of(index), points, on_conflict);
    world_.trace("{} write of {} at {} since {} ns: {}", serial_of(index), points.front().second, points.front().first,
                 attempts.front()->begun.count(), report ? "done" : report.error().message);
    Verdict uncounted;
    for (const auto& attempt : attempts)
      attempt->finish(report, world_.now(), attempt == attempts.front() ? verdict_ : uncounted);
    for (Erasure* const replacement : replacements) replacement->finish(report, world_.now(), uncounted);
    if (!report) co_return;
    for (const Conflict& conflict : report->conflicts) *attempts[conflict.reading] = {{}, Duration::max(), true};
    // The report does not say which were left out for a correction, so any at a replaced instant may have been.
    std::size_t doubtful = 0;
    for (std::size_t i = 0; i < points.size() && report->corrected > 0; ++i) {
      const auto has_replaced = [&](const Erasure& erasure) {
        return erasure.spares && erasure.spares != points[i].second && erasure.span.contains(points[i].first);
      };
      if (std::ranges::none_of(series.erasures, has_replaced)) continue;
      attempts[i]->acknowledged = Duration::max();
      ++doubtful;
    }
    if (doubtful < report->corrected) violation("a reading was left out for a correction that nobody made");
    if (report->stored + report->duplicates + report->conflicts.size() + report->corrected != points.size())
      violation("a write's counts do not add up");
  }

  Task<> erase(std::size_t index) {
    Erasure& erasure = series_[index].erasures.emplace_back();
    erasure.begun = world_.now();
    erasure.span.from = any_time();
    erasure.span.to = erasure.span.from + static_cast<Nanos>(1 + world_.below(ticks)) * tick;
    const Status erased = co_await any_client().erase(serial_of(index), erasure.span);
    world_.trace("{} erase from {} to {} since {} ns: {}", serial_of(index), erasure.span.from, erasure.span.to,
                 erasure.begun.count(), erased ? "done" : erased.error().message);
    erasure.finish(erased, world_.now(), verdict_);
  }

  Task<Result<std::map<std::string, std::vector<Point>>>> read() {
    const Duration begun = world_.now();
    const Client client = any_client();
    CO_TRY_ASSIGN(auto found, co_await client.readings());
    ++verdict_.reads;
    for (std::size_t index = 0; index < series_count; ++index) {
      const std::vector<Point>& points = found[serial_of(index)];
      if (std::ranges::adjacent_find(points, std::greater_equal{}) != points.end())
        violation("readings repeat or are out of order");
      for (const Point& point : points) {
        if (!series_[index].deliveries.contains(point)) violation("a reading was never written");
      }
      for (const auto& [point, attempts] : series_[index].deliveries) {
        check(index, point, attempts, std::ranges::binary_search(points, point), begun);
      }
    }
    co_return found;
  }

  void check(std::size_t index, Point point, const std::vector<std::shared_ptr<Attempt>>& attempts, bool shown,
             Duration begun) {
    bool must_show = false;
    bool may_show = false;
    for (const auto& attempt : attempts) {
      bool may_be_erased = false;
      bool is_erased = false;
      for (const Erasure& erasure : series_[index].erasures) {
        if (erasure.refused || erasure.spares == point.second || !erasure.span.contains(point.first)) continue;
        may_be_erased = may_be_erased || !erasure.done_before(attempt->begun);
        is_erased = is_erased || (attempt->done_before(erasure.begun) && erasure.done_before(begun));
      }
      must_show = must_show || (attempt->done_before(begun) && !may_be_erased);
      may_show = may_show || (!attempt->refused && !is_erased);
    }
    if (must_show && !shown) violation("{} lacks the acknowledged reading {}", serial_of(index), point.second);
    if (shown && !may_show) violation("{} shows the refused or erased reading {}", serial_of(index), point.second);
  }

  std::array<Series, series_count> series_;
  std::size_t written_ = 0;
};

}  // namespace

std::unique_ptr<Workload> sensor_readings(Cluster& cluster) { return std::make_unique<SensorReadings>(cluster); }

}  // namespace dendro::sim
