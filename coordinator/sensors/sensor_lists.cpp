// Sensors::series and Sensors::latest.
#include "coordinator/sensors/descriptions.h"
#include "coordinator/sensors/known_names.h"
#include "coordinator/sensors/series_walk.h"
#include "coordinator/sensors/tag_choice.h"
#include "coordinator/sensors/valid_days.h"

namespace dendro {
namespace {

// A logger's clock may be this far ahead, and its reading still be of the present.
constexpr Nanos clock_lead = 5 * 60 * nanos_per_second;

// Asks the last days of the series whose catalogues have not told of them, and gives `take` each series and its answer.
template <class Answer, class Take>
Task<Status> ask_last_days(Coordinator& coordinator, const SensorQuery& query, std::vector<SeriesInfo>& all,
                           DayQuestion what, const Take& take) {
  constexpr std::size_t days_at_once = 256;  // A header has all its hours.
  const std::string bucket = bucket_of_company(coordinator, query.company);
  for (auto next = all.begin(); next != all.end();) {
    std::vector<SeriesInfo*> asked;
    std::vector<Key> keys;
    for (; next != all.end() && keys.size() < days_at_once; ++next) {
      if (next->last_day) continue;
      asked.push_back(&*next);
      keys.push_back(header_key(bucket, next->series, day_of(next->last)));
    }
    CO_TRY_ASSIGN(auto answers, co_await ask_days<Answer>(coordinator, keys, what, query.quorums));
    for (std::size_t i = 0; i < asked.size(); ++i) take(*asked[i], std::move(answers[i]));
  }
  co_return ok;
}

Task<Status> add_tags(Coordinator& coordinator, const SensorQuery& query, std::vector<SeriesInfo>& all) {
  constexpr std::size_t few_series = 64;
  const Descriptions descriptions(coordinator, bucket_of_company(coordinator, query.company), query.quorums);
  if (all.size() > few_series) {
    CO_TRY_ASSIGN(const bool any, co_await descriptions.has_any());
    if (!any) co_return ok;
  }
  std::vector<SeriesName> names;
  names.reserve(all.size());
  for (const SeriesInfo& info : all) names.push_back(info.series);
  CO_TRY_ASSIGN(const std::vector<Description> described, co_await descriptions.read(names));
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (tags_in(names[i].serial).empty()) all[i].tags = tags_in(described[i].line_name);
  }
  co_return ok;
}

Task<Result<std::vector<SeriesInfo>>> describe_series(Coordinator& coordinator, const SensorQuery& query,
                                                      std::vector<SeriesInfo> all) {
  const auto take = [](SeriesInfo& info, DayHeader header) {
    info.unit = std::move(header.unit);
    info.interval = header.interval;
  };
  CO_TRY(co_await ask_last_days<DayHeader>(coordinator, query, all, DayQuestion::header, take));
  for (SeriesInfo& info : all) {
    if (info.last_day && !info.last_day->latest.empty()) {
      info.unit = std::move(info.last_day->latest.back().unit);
      info.interval = info.last_day->interval;
    }
    // A day that has one reading cannot tell its interval, and gives its own length.
    const bool follows_closely = info.gap_before_last > 0 && info.gap_before_last < nanos_per_day;
    if (info.interval == nanos_per_day && follows_closely) info.interval = rounded_interval(info.gap_before_last);
  }
  CO_TRY(co_await add_tags(coordinator, query, all));
  co_return all;
}

// Finds the last instant of each series that counts for a query.
class LatestFinder {
 public:
  LatestFinder(Coordinator& coordinator, const SensorQuery& query, std::shared_ptr<const Marks> marks)
      : coordinator_(coordinator),
        query_(query),
        marks_(std::move(marks)),
        bucket_(bucket_of_company(coordinator, query.company)),
        now_(coordinator.time()) {}

  // If so, find() need not be asked.
  bool takes_last(const SeriesInfo& info) const {
    return (!query_.silent_for || info.last <= now_ + clock_lead) &&
           !parts_outside({info.last, info.last + 1}, invalid_spans(info)).empty();
  }
  bool is_wanted(Nanos last) const { return !query_.silent_for || last < now_ - *query_.silent_for; }

  // None if it has none, or is not wanted. One that has only readings of the future is silent, and shows the last.
  Task<Result<std::vector<Section>>> find(const SeriesInfo& info) const {
    const TimeSpan held{info.first, info.last + 1};
    if (!query_.silent_for) co_return co_await last_within(info, held);
    const TimeSpan lately{std::max(now_ - *query_.silent_for, all_time.from), now_ + clock_lead + 1};
    CO_TRY_ASSIGN(const auto recent, co_await last_within(info, common(held, lately)));
    if (!recent.empty()) co_return std::vector<Section>();
    CO_TRY_ASSIGN(auto earlier, co_await last_within(info, {held.from, std::min(held.to, lately.from)}));
    if (!earlier.empty()) co_return earlier;
    co_return co_await last_within(info, held);
  }

 private:
  std::vector<TimeSpan> invalid_spans(const SeriesInfo& info) const {
    return marks_ ? marks_->invalid_spans(info.series) : std::vector<TimeSpan>();
  }

  Task<Result<std::vector<Section>>> last_within(const SeriesInfo& info, TimeSpan span) const {
    if (span.from >= span.to) co_return std::vector<Section>();
    const std::vector<TimeSpan> invalid = invalid_spans(info);
    co_return co_await latest_valid(coordinator_, bucket_, info.series, span, invalid, query_.quorums);
  }

  Coordinator& coordinator_;
  const SensorQuery& query_;
  std::shared_ptr<const Marks> marks_;
  std::string bucket_;
  Nanos now_;
};

Task<Result<std::vector<QueryPiece>>> read_latest(Coordinator& coordinator, const SensorQuery& query,
                                                  std::vector<SeriesInfo> all) {
  CO_TRY_ASSIGN(auto marks, co_await marks_for(coordinator, query));
  const LatestFinder finder(coordinator, query, std::move(marks));
  std::erase_if(all, [&](const SeriesInfo& info) { return !finder.is_wanted(info.last) && finder.takes_last(info); });
  const auto take = [](SeriesInfo& info, std::vector<Section> latest) {
    info.last_day = {.latest = std::move(latest)};
  };
  CO_TRY(co_await ask_last_days<std::vector<Section>>(coordinator, query, all, DayQuestion::latest, take));
  std::vector<QueryPiece> pieces;
  pieces.reserve(all.size());
  for (SeriesInfo& info : all) {
    std::vector<Section> latest = std::move(info.last_day).value_or(DayBrief()).latest;
    if (latest.empty()) co_return error(Errc::unavailable, "readings were erased while the latest were being read");
    if (!finder.takes_last(info)) {
      CO_TRY_ASSIGN(latest, co_await finder.find(info));
    }
    for (Section& section : latest) pieces.push_back({info.series, std::move(section.unit), std::move(section.chunk)});
  }
  co_return pieces;
}

// Gives what `complete` makes of each page of series.
template <class Item>
class WalkedStream final : public SensorStream<Item> {
 public:
  using Complete = Task<Result<std::vector<Item>>>(Coordinator&, const SensorQuery&, std::vector<SeriesInfo>);

  WalkedStream(Coordinator& coordinator, SensorQuery query, Complete* complete)
      : coordinator_(coordinator), query_(std::move(query)), complete_(complete), walk_(coordinator, query_) {}

  SeriesWalk& walk() { return walk_; }

  Task<Result<std::vector<Item>>> next() override {
    for (;;) {
      CO_TRY_ASSIGN(std::vector<SeriesInfo> page, co_await walk_.next());
      if (page.empty()) co_return std::vector<Item>();
      CO_TRY_ASSIGN(std::vector<Item> items, co_await complete_(coordinator_, query_, std::move(page)));
      if (!items.empty()) co_return items;
    }
  }

 private:
  Coordinator& coordinator_;
  SensorQuery query_;
  Complete* complete_;
  SeriesWalk walk_;
};

}  // namespace

Task<Result<std::unique_ptr<SeriesStream>>> Sensors::series(SensorQuery query) {
  CO_TRY(check_sensor_name("company", query.company));
  CO_TRY(co_await choose_by_tags(coordinator_, query));
  auto stream = std::make_unique<WalkedStream<SeriesInfo>>(coordinator_, query, describe_series);
  CO_TRY(co_await stream->walk().fill());
  const KnownNames known(coordinator_, query.company, query.quorums);
  if (stream->walk().found().empty()) CO_TRY(co_await known.check_company());
  co_return std::unique_ptr<SeriesStream>(std::move(stream));
}

Task<Result<std::unique_ptr<QueryStream>>> Sensors::latest(SensorQuery query) {
  CO_TRY(check_sensor_name("company", query.company));
  CO_TRY(co_await choose_by_tags(coordinator_, query));
  auto stream = std::make_unique<WalkedStream<QueryPiece>>(coordinator_, query, read_latest);
  CO_TRY(co_await stream->walk().fill());
  const KnownNames known(coordinator_, query.company, query.quorums);
  const SeenNames seen = names_among(stream->walk().found());
  CO_TRY(co_await known.check_filter(query.filter, seen));
  co_return std::unique_ptr<QueryStream>(std::move(stream));
}

}  // namespace dendro
