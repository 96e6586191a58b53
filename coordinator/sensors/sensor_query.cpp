// Sensors::query and Sensors::header.
#include <algorithm>

#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/known_names.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensors.h"
#include "coordinator/sensors/tag_choice.h"
#include "coordinator/sensors/valid_days.h"

namespace dendro {
namespace {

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

ScanSpec scan_of(Coordinator& coordinator, const SensorQuery& query, const Stretch& stretch) {
  ScanSpec spec = day_scan(bucket_of_company(coordinator, query.company), stretch.filter, stretch.span, query.quorums,
                           shares_of(coordinator));
  spec.abandoned = query.abandoned;
  return spec;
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
