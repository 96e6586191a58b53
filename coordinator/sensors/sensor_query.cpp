// Sensors::query, Sensors::series, Sensors::latest and Sensors::header.
#include <algorithm>

#include "base/limits_input.h"
#include "coordinator/quorum/read.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/descriptions.h"
#include "coordinator/sensors/known_names.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensors.h"
#include "coordinator/sensors/tag_choice.h"
#include "coordinator/sensors/valid_days.h"

namespace dendro {
namespace {

constexpr std::size_t days_per_read = 256;
constexpr std::size_t shares_max = 4;
constexpr std::size_t shares_of_all_nodes = 12;

// One scan of a query: all of it, or one source of a label.
struct Stretch {
  SeriesFilter filter;
  TimeSpan span;
  std::optional<SeriesName> label;
};

std::deque<Stretch> stretches_of(const SensorQuery& query) {
  std::deque<Stretch> stretches;
  if (query.labels.empty()) stretches.push_back({query.filter, query.span, {}});
  for (const Label& label : query.labels) {
    for (const auto& [series, span] : label.sources) {
      stretches.push_back({exact_filter(series),
                           {std::max(span.from, query.span.from), std::min(span.to, query.span.to)},
                           SeriesName{label.name, {}}});
    }
  }
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.span.from >= stretch.span.to; });
  return stretches;
}

// How many scans of one query run side by side on each node. The other nodes are taken to have as many cores as this
// one, which its lanes tell. A large cluster gets fewer: its nodes alone keep a query fed, and each scan holds pages
// here.
std::size_t shares_of(Coordinator& coordinator) {
  const std::size_t for_cores = std::clamp<std::size_t>(coordinator.store.lanes() / 2, 2, shares_max);
  return std::clamp<std::size_t>(shares_of_all_nodes / coordinator.topology()->document().members.size(), 1, for_cores);
}

std::string bucket_of_company(Coordinator& coordinator, const std::string& company) {
  return coordinator.peers.topology()->document().company_bucket(company);
}

// Null if the query wants all readings.
Task<Result<std::shared_ptr<const Marks>>> marks_for(Coordinator& coordinator, const SensorQuery& query) {
  if (query.include_invalid) co_return std::shared_ptr<const Marks>();
  const std::string bucket = bucket_of_company(coordinator, query.company);
  co_return co_await marks_of(coordinator, bucket);
}

ScanSpec scan_of(Coordinator& coordinator, const SensorQuery& query, const Stretch& stretch) {
  ScanSpec spec = day_scan(bucket_of_company(coordinator, query.company), stretch.filter, stretch.span, query.quorums,
                           shares_of(coordinator));
  spec.abandoned = query.abandoned;
  return spec;
}

template <class WithSeries>
SeenNames names_among(const std::vector<WithSeries>& found) {
  SeenNames seen;
  for (const WithSeries& item : found) {
    seen.serials.insert(item.series.serial);
    seen.channels.insert(item.series.channel);
  }
  return seen;
}

// An open end of the span is drawn in to the data.
Task<Result<Grid>> choose_grid(Coordinator& coordinator, const SensorQuery& query, std::uint64_t points) {
  TimeSpan data{all_time.to, all_time.from};
  const bool open_start = query.span.from == Companies(coordinator).kept_from(query.company);
  if (open_start || query.span.to == all_time.to) {
    for (const Stretch& stretch : stretches_of(query)) {
      const DayVisitor widen = [&](const SeriesName& /*series*/, const DayExtent& extent) {
        data = {std::min(data.from, extent.span.from), std::max(data.to, extent.span.to)};
        return true;
      };
      CO_TRY(co_await for_each_day(coordinator, scan_of(coordinator, query, stretch), widen));
    }
  }
  const TimeSpan span{open_start ? data.from : query.span.from, query.span.to == all_time.to ? data.to : query.span.to};
  co_return grid_for_points(span.from < span.to ? span : query.span, points, query.points_zone);
}

class ScannedStream final : public QueryStream {
 public:
  ScannedStream(Coordinator& coordinator, const SensorQuery& query, std::shared_ptr<const Marks> marks)
      : coordinator_(coordinator),
        query_(query),
        marks_(std::move(marks)),
        stretches_(stretches_of(query)),
        names_(query.company),
        detailed_(query.detail != DetailLevel::none) {
    begin_stretch();
  }

  // Reads on until some pieces are whole, or there are no more.
  Task<Status> fill() {
    while (scan_ && !has_whole_piece()) {
      CO_TRY_ASSIGN(const auto days, co_await scan_->next());
      for (const Found& day : days) CO_TRY(add(day));
      if (!days.empty()) continue;
      stretches_.pop_front();
      begin_stretch();
    }
    co_return ok;
  }
  const std::vector<QueryPiece>& pieces() const { return pieces_; }

  Task<Result<std::vector<QueryPiece>>> next() override {
    CO_TRY(co_await fill());
    std::vector<QueryPiece> ready = std::exchange(pieces_, {});
    if (scan_ && !ready.back().buckets.empty()) {  // The last bucket may go on in the next day.
      QueryPiece& last = ready.back();
      pieces_.push_back({last.series, last.unit, {}, {last.buckets.back()}});
      last.buckets.pop_back();
      if (!last.details.empty()) {
        pieces_.back().details = {last.details.back()};
        last.details.pop_back();
      }
      if (last.buckets.empty()) ready.pop_back();
    }
    co_return ready;
  }

 private:
  void begin_stretch() {
    scan_.reset();
    if (stretches_.empty()) return;
    const ReadingsQuestion question{stretches_.front().span, query_.exclude_flags, query_.grid, query_.detail};
    scan_.emplace(coordinator_, scan_of(coordinator_, query_, stretches_.front()), question, marks_);
  }

  bool has_whole_piece() const {
    return pieces_.size() > 1 || (!pieces_.empty() && pieces_.front().buckets.size() != 1);
  }

  Status add(const Found& day) {
    TRY_ASSIGN(auto sections, decode<std::vector<Section>>(day.bytes, "answer of a replica"));
    TRY_ASSIGN(const SeriesName* series, names_.of(day.name));
    if (const auto& label = stretches_.front().label) series = &*label;
    for (Section& section : sections) {
      if (section.details.size() != (detailed_ ? section.buckets.size() : 0)) {
        return error(Errc::corrupt, "malformed answer of a replica");
      }
      if (section.buckets.empty() || pieces_.empty() || pieces_.back().series != *series ||
          pieces_.back().unit != section.unit) {
        pieces_.push_back({*series, std::move(section.unit), std::move(section.chunk), std::move(section.buckets),
                           std::move(section.details)});
        continue;
      }
      QueryPiece& piece = pieces_.back();
      for (std::size_t i = 0; i < section.buckets.size(); ++i) {
        const Bucket& bucket = section.buckets[i];
        detailed_ ? add_to_buckets(piece.buckets, piece.details, bucket, section.details[i])
                  : add_to_buckets(piece.buckets, bucket.start, bucket.summary);
      }
    }
    return ok;
  }

  Coordinator& coordinator_;
  SensorQuery query_;
  std::shared_ptr<const Marks> marks_;
  std::deque<Stretch> stretches_;  // The one that is being scanned, and those to come.
  std::optional<ValidDays> scan_;  // Empty at the end.
  SeriesOfKeys names_;
  bool detailed_;
  std::vector<QueryPiece> pieces_;
};

// A day that gives no answer has the default.
template <class Answer>
Task<Result<std::vector<Answer>>> ask_days(Coordinator& coordinator, std::span<const Key> keys, DayQuestion what,
                                           const Quorums& quorums) {
  const std::string question = ask(what);
  const Inquiry inquiry{Ask::answer, question, {}};
  std::vector<Answer> answers(keys.size());
  for (std::size_t begin = 0; begin < keys.size(); begin += days_per_read) {
    const auto some = keys.subspan(begin, std::min(days_per_read, keys.size() - begin));
    CO_TRY_ASSIGN(const auto results, co_await read_agreed(coordinator, some, inquiry, quorums));
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (results[i].bytes.empty()) continue;
      CO_TRY_ASSIGN(answers[begin + i], decode<Answer>(results[i].bytes, "answer of a replica"));
    }
  }
  co_return answers;
}

// Finds a company's series, a page at a time, without their units and intervals.
class SeriesWalk {
 public:
  SeriesWalk(Coordinator& coordinator, const std::string& company, const SeriesFilter& filter, const Quorums& quorums)
      : names_(company) {
    const TimeSpan kept{Companies(coordinator).kept_from(company), all_time.to};
    ScanSpec spec = day_scan(bucket_of_company(coordinator, company), filter, kept, quorums, shares_of(coordinator));
    spec.question = ask(DayQuestion::extent);
    scan_.emplace(coordinator, std::move(spec));
  }

  // Reads on until a page is whole, or there are no more.
  Task<Status> fill() {
    while (scan_ && found_.size() <= limits::listed_series) {
      CO_TRY_ASSIGN(const auto days, co_await scan_->next());
      for (const Found& day : days) CO_TRY(add(day));
      if (days.empty()) scan_.reset();
    }
    co_return ok;
  }
  const std::vector<SeriesInfo>& found() const { return found_; }

  Task<Result<std::vector<SeriesInfo>>> next() {
    CO_TRY(co_await fill());
    std::vector<SeriesInfo> page = std::exchange(found_, {});
    if (scan_) {  // The last series may have more days.
      found_.push_back(std::move(page.back()));
      page.pop_back();
    }
    co_return page;
  }

 private:
  Status add(const Found& day) {
    TRY_ASSIGN(const auto extent, decode<DayExtent>(day.bytes, "answer of a replica"));
    TRY_ASSIGN(const SeriesName* series, names_.of(day.name));
    if (extent.count == 0) return ok;
    if (found_.empty() || found_.back().series != *series)
      found_.push_back({.series = *series, .first = extent.span.from});
    const bool is_lone = extent.count == 1 && found_.back().count > 0;
    found_.back().gap_before_last = is_lone ? extent.span.from - found_.back().last : 0;
    found_.back().last = extent.span.to - 1;
    found_.back().count += extent.count;
    return ok;
  }

  SeriesOfKeys names_;
  std::optional<Scan> scan_;  // Empty at the end.
  std::vector<SeriesInfo> found_;
};

std::vector<Key> last_days(const std::string& bucket, const std::vector<SeriesInfo>& all) {
  std::vector<Key> keys;
  keys.reserve(all.size());
  for (const SeriesInfo& info : all) keys.push_back(header_key(bucket, info.series, day_of(info.last)));
  return keys;
}

Task<Result<std::vector<SeriesInfo>>> describe_series(Coordinator& coordinator, const SensorQuery& query,
                                                      std::vector<SeriesInfo> all) {
  const std::vector<Key> keys = last_days(bucket_of_company(coordinator, query.company), all);
  // A few at a time, because a header has all its hours.
  for (std::size_t begin = 0; begin < all.size(); begin += days_per_read) {
    const auto some = std::span(keys).subspan(begin, std::min(days_per_read, keys.size() - begin));
    CO_TRY_ASSIGN(auto headers, co_await ask_days<DayHeader>(coordinator, some, DayQuestion::header, query.quorums));
    for (std::size_t i = 0; i < some.size(); ++i) {
      SeriesInfo& info = all[begin + i];
      info.unit = std::move(headers[i].unit);
      // A day that has one reading cannot tell its interval, and gives its own length.
      const bool follows_closely = info.gap_before_last > 0 && info.gap_before_last < nanos_per_day;
      const bool is_untold = headers[i].interval == nanos_per_day && follows_closely;
      info.interval = is_untold ? rounded_interval(info.gap_before_last) : headers[i].interval;
    }
  }
  std::vector<SeriesName> names;
  names.reserve(all.size());
  for (const SeriesInfo& info : all) names.push_back(info.series);
  const Descriptions descriptions(coordinator, bucket_of_company(coordinator, query.company), query.quorums);
  CO_TRY_ASSIGN(const std::vector<Description> described, co_await descriptions.read(names));
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (tags_in(names[i].serial).empty()) all[i].tags = tags_in(described[i].line_name);
  }
  co_return all;
}

Task<Result<std::vector<QueryPiece>>> read_latest(Coordinator& coordinator, const SensorQuery& query,
                                                  std::vector<SeriesInfo> all) {
  const std::vector<Key> keys = last_days(bucket_of_company(coordinator, query.company), all);
  CO_TRY_ASSIGN(auto days,
                co_await ask_days<std::vector<Section>>(coordinator, keys, DayQuestion::latest, query.quorums));
  CO_TRY_ASSIGN(const auto marks, co_await marks_for(coordinator, query));
  std::vector<QueryPiece> pieces;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (days[i].empty()) co_return error(Errc::unavailable, "readings were erased while the latest were being read");
    const std::vector<TimeSpan> invalid = marks ? marks->invalid_spans(all[i].series) : std::vector<TimeSpan>();
    if (parts_outside({all[i].last, all[i].last + 1}, invalid).empty()) {
      const std::string bucket(keys[i].bucket());
      const TimeSpan held{all[i].first, all[i].last + 1};
      CO_TRY_ASSIGN(days[i], co_await latest_valid(coordinator, bucket, all[i].series, held, invalid, query.quorums));
    }
    for (Section& section : days[i])
      pieces.push_back({all[i].series, std::move(section.unit), std::move(section.chunk)});
  }
  co_return pieces;
}

// Gives what `complete` makes of each page of series.
template <class Item>
class WalkedStream final : public SensorStream<Item> {
 public:
  using Complete = Task<Result<std::vector<Item>>>(Coordinator&, const SensorQuery&, std::vector<SeriesInfo>);

  WalkedStream(Coordinator& coordinator, const SensorQuery& query, Complete* complete)
      : coordinator_(coordinator),
        query_(query),
        complete_(complete),
        walk_(coordinator, query.company, query.filter, query.quorums) {}

  SeriesWalk& walk() { return walk_; }

  Task<Result<std::vector<Item>>> next() override {
    for (;;) {
      CO_TRY_ASSIGN(std::vector<SeriesInfo> page, co_await walk_.next());
      const bool at_end = page.empty();
      CO_TRY_ASSIGN(std::vector<Item> items, co_await complete_(coordinator_, query_, std::move(page)));
      if (at_end || !items.empty()) co_return items;
    }
  }

 private:
  Coordinator& coordinator_;
  SensorQuery query_;
  Complete* complete_;
  SeriesWalk walk_;
};

}  // namespace

Task<Result<std::unique_ptr<QueryStream>>> Sensors::query(SensorQuery query) {
  CO_TRY(check_sensor_name("company", query.company));
  CO_TRY(co_await choose_by_tags(coordinator_, query));
  query.span = {std::max(query.span.from,
                         query.include_expired ? all_time.from : Companies(coordinator_).kept_from(query.company)),
                std::min(query.span.to, all_time.to)};
  if (!query.grid && query.points && query.span.from < query.span.to) {
    CO_TRY_ASSIGN(query.grid, co_await choose_grid(coordinator_, query, *query.points));
  }
  const KnownNames known(coordinator_, query.company, query.quorums);
  CO_TRY(co_await known.check_labels(query.labels));
  CO_TRY_ASSIGN(auto marks, co_await marks_for(coordinator_, query));
  auto stream = std::make_unique<ScannedStream>(coordinator_, query, std::move(marks));
  CO_TRY(co_await stream->fill());
  const SeenNames seen = names_among(stream->pieces());
  if (query.labels.empty()) CO_TRY(co_await known.check_filter(query.filter, seen));
  co_return std::unique_ptr<QueryStream>(std::move(stream));
}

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

Task<Result<DayHeader>> Sensors::header(const std::string& company, const SeriesName& series, std::int32_t day,
                                        const Quorums& quorums) {
  CO_TRY(check_sensor_name("company", company));
  if (span_of_day(day).from < Companies(coordinator_).settings(company).kept_from) co_return DayHeader();
  const Key key = header_key(bucket_of_company(coordinator_, company), series, day);
  CO_TRY_ASSIGN(auto headers,
                co_await ask_days<DayHeader>(coordinator_, std::span(&key, 1), DayQuestion::header, quorums));
  co_return std::move(headers.front());
}

}  // namespace dendro
