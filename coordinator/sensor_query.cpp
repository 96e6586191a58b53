// Sensors::query, Sensors::series, Sensors::latest and Sensors::header.
#include <algorithm>
#include <set>

#include "coordinator/quorum/read.h"
#include "coordinator/quorum/scan.h"
#include "coordinator/sensors.h"

namespace dendro {
namespace {

constexpr std::size_t days_per_read = 256;
constexpr std::uint32_t first_few_keys = 8;

ScanSpec day_scan(const std::string& company, const SeriesFilter& filter, TimeSpan span, std::string question,
                  const Quorums& quorums) {
  return {{std::string(sensors_type), company}, encode_day_sieve(company, filter, span), std::move(question), quorums};
}

ScanSpec day_scan(const SensorQuery& query, std::string question) {
  ScanSpec spec = day_scan(query.company, query.filter, query.span, std::move(question), query.quorums);
  spec.abandoned = query.abandoned;
  return spec;
}

// Names the series of each key of a scan, parsing it once for all its days.
class SeriesOfKeys {
 public:
  explicit SeriesOfKeys(std::string company) : company_(std::move(company)) {}

  Result<const SeriesName*> of(std::string_view name) {
    if (prefix_.empty() || !name.starts_with(prefix_)) {
      auto key = parse_sensor_key(company_, name);
      if (!key) return error(Errc::corrupt, "a node sent a key that is not a sensor's");
      series_ = std::move(key->series);
      prefix_ = series_prefix(company_, series_);
    }
    return &series_;
  }

 private:
  std::string company_;
  std::string prefix_;
  SeriesName series_;
};

// Calls `visit` with the series and the extent of each day that has readings, until it returns false.
template <class Visit>
Task<Status> for_each_day(Shard& shard, ScanSpec spec, Visit visit) {
  SeriesOfKeys names(spec.bucket.name);
  spec.question = ask(DayQuestion::extent);
  for (Scan scan(shard, std::move(spec));;) {
    CO_TRY_ASSIGN(const auto days, co_await scan.next());
    if (days.empty()) co_return ok;
    for (const Found& day : days) {
      CO_TRY_ASSIGN(const auto extent, decode<DayExtent>(day.bytes, "answer of a replica"));
      CO_TRY_ASSIGN(const SeriesName* series, names.of(day.name));
      if (extent.count > 0 && !visit(*series, extent)) co_return ok;
    }
  }
}

// Whether any series of the filter has a reading, at any time.
Task<Result<bool>> has_readings(Shard& shard, const std::string& company, SeriesFilter filter, const Quorums& quorums) {
  ScanSpec spec = day_scan(company, filter, all_time, {}, quorums);
  spec.page_entries = first_few_keys;
  bool found = false;
  CO_TRY(co_await for_each_day(shard, std::move(spec), [&](const SeriesName& /*series*/, const DayExtent& /*extent*/) {
    found = true;
    return false;
  }));
  co_return found;
}

// Only the exact names that are not among `seen` cost a look.
template <class WithSeries>
Task<Status> check_names_exist(Shard& shard, const std::string& company, const SeriesFilter& filter,
                               const Quorums& quorums, const std::vector<WithSeries>& seen) {
  std::set<std::string_view> serials;
  std::set<std::string_view> channels;
  for (const WithSeries& item : seen) {
    serials.insert(item.series.serial);
    channels.insert(item.series.channel);
  }
  for (const std::string& serial : filter.serials) {
    if (!is_exact(serial) || !serials.insert(serial).second) continue;
    SeriesFilter only{{serial}, {}};
    CO_TRY_ASSIGN(const bool exists, co_await has_readings(shard, company, std::move(only), quorums));
    if (!exists) co_return error(Errc::not_found, "company \"{}\" has no readings of serial \"{}\"", company, serial);
  }
  for (const std::string& channel : filter.channels) {
    if (!is_exact(channel) || !channels.insert(channel).second) continue;
    SeriesFilter only{filter.serials, {channel}};
    CO_TRY_ASSIGN(const bool exists, co_await has_readings(shard, company, std::move(only), quorums));
    if (!exists) {
      co_return error(Errc::not_found, "company \"{}\" has no readings of channel \"{}\"{}", company, channel,
                      filter.serials.empty() ? "" : " in the serials asked for");
    }
  }
  co_return ok;
}

// An open end of the span is drawn in to the data.
Task<Result<Grid>> choose_grid(Shard& shard, const SensorQuery& query, std::uint64_t points) {
  TimeSpan data{all_time.to, all_time.from};
  const bool open_start = query.span.from == Sensors(shard).company(query.company).kept_from.value_or(all_time.from);
  if (open_start || query.span.to == all_time.to) {
    ScanSpec spec = day_scan(query, {});
    CO_TRY(co_await for_each_day(shard, std::move(spec), [&](const SeriesName& /*series*/, const DayExtent& extent) {
      data = {std::min(data.from, extent.span.from), std::max(data.to, extent.span.to)};
      return true;
    }));
  }
  const TimeSpan span{open_start ? data.from : query.span.from, query.span.to == all_time.to ? data.to : query.span.to};
  co_return grid_for_points(span.from < span.to ? span : query.span, points, query.points_zone);
}

class ScannedStream final : public QueryStream {
 public:
  ScannedStream(Shard& shard, const SensorQuery& query)
      : names_(query.company), detailed_(query.detail != DetailLevel::none) {
    if (query.span.from >= query.span.to) return;
    const ReadingsQuestion question{query.span, query.exclude_flags, query.grid, query.detail};
    scan_.emplace(shard, day_scan(query, encode_tagged(DayQuestion::readings, question)));
  }

  // Reads on until some pieces are whole, or there are no more.
  Task<Status> fill() {
    while (scan_ && !has_whole_piece()) {
      CO_TRY_ASSIGN(const auto days, co_await scan_->next());
      if (days.empty()) scan_.reset();
      for (const Found& day : days) CO_TRY(add(day));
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
  bool has_whole_piece() const {
    return pieces_.size() > 1 || (!pieces_.empty() && pieces_.front().buckets.size() != 1);
  }

  Status add(const Found& day) {
    TRY_ASSIGN(auto sections, decode<std::vector<Section>>(day.bytes, "answer of a replica"));
    TRY_ASSIGN(const SeriesName* series, names_.of(day.name));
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

  std::optional<Scan> scan_;  // Empty at the end.
  SeriesOfKeys names_;
  bool detailed_;
  std::vector<QueryPiece> pieces_;
};

// A day that gives no answer has the default.
template <class Answer>
Task<Result<std::vector<Answer>>> ask_days(Shard& shard, std::span<const Key> keys, DayQuestion what,
                                           const Quorums& quorums) {
  const std::string question = ask(what);
  const Inquiry inquiry{Ask::answer, question, {}};
  std::vector<Answer> answers(keys.size());
  for (std::size_t begin = 0; begin < keys.size(); begin += days_per_read) {
    const auto some = keys.subspan(begin, std::min(days_per_read, keys.size() - begin));
    CO_TRY_ASSIGN(const auto findings, co_await read_agreed(shard, some, inquiry, quorums));
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (findings[i].bytes.empty()) continue;
      CO_TRY_ASSIGN(answers[begin + i], decode<Answer>(findings[i].bytes, "answer of a replica"));
    }
  }
  co_return answers;
}

// Without their units and intervals.
Task<Result<std::vector<SeriesInfo>>> list_series(Shard& shard, const std::string& company, const SeriesFilter& filter,
                                                  const Quorums& quorums) {
  CO_TRY(check_sensor_name("company", company));
  std::vector<SeriesInfo> all;
  const TimeSpan kept{Sensors(shard).company(company).kept_from.value_or(all_time.from), all_time.to};
  ScanSpec spec = day_scan(company, filter, kept, {}, quorums);
  CO_TRY(co_await for_each_day(shard, std::move(spec), [&](const SeriesName& series, const DayExtent& extent) {
    if (all.empty() || all.back().series != series) all.push_back({series, {}, 0, extent.span.from, 0, 0});
    all.back().last = extent.span.to - 1;
    all.back().count += extent.count;
    return true;
  }));
  co_return all;
}

std::vector<Key> last_days(const std::string& company, const std::vector<SeriesInfo>& all) {
  std::vector<Key> keys;
  keys.reserve(all.size());
  for (const SeriesInfo& info : all) keys.push_back(header_key(company, info.series, day_of(info.last)));
  return keys;
}

}  // namespace

Task<Result<std::unique_ptr<QueryStream>>> Sensors::query(SensorQuery query) {
  CO_TRY(check_sensor_name("company", query.company));
  query.span = {std::max(query.span.from, company(query.company).kept_from.value_or(all_time.from)),
                std::min(query.span.to, all_time.to)};
  if (!query.grid && query.points && query.span.from < query.span.to) {
    CO_TRY_ASSIGN(query.grid, co_await choose_grid(shard_, query, *query.points));
  }
  auto stream = std::make_unique<ScannedStream>(shard_, query);
  CO_TRY(co_await stream->fill());
  CO_TRY(co_await check_names_exist(shard_, query.company, query.filter, query.quorums, stream->pieces()));
  co_return std::unique_ptr<QueryStream>(std::move(stream));
}

Task<Result<std::vector<SeriesInfo>>> Sensors::series(const std::string& company, const SeriesFilter& filter,
                                                      const Quorums& quorums) {
  CO_TRY_ASSIGN(std::vector<SeriesInfo> all, co_await list_series(shard_, company, filter, quorums));
  const std::vector<Key> keys = last_days(company, all);
  // A few at a time, because a header has all its hours.
  for (std::size_t begin = 0; begin < all.size(); begin += days_per_read) {
    const auto some = std::span(keys).subspan(begin, std::min(days_per_read, keys.size() - begin));
    CO_TRY_ASSIGN(auto headers, co_await ask_days<DayHeader>(shard_, some, DayQuestion::header, quorums));
    for (std::size_t i = 0; i < some.size(); ++i) {
      all[begin + i].unit = std::move(headers[i].unit);
      all[begin + i].interval = headers[i].interval;
    }
  }
  co_return all;
}

Task<Result<std::vector<QueryPiece>>> Sensors::latest(const std::string& company, const SeriesFilter& filter,
                                                      const Quorums& quorums) {
  CO_TRY_ASSIGN(const std::vector<SeriesInfo> all, co_await list_series(shard_, company, filter, quorums));
  CO_TRY(co_await check_names_exist(shard_, company, filter, quorums, all));
  const std::vector<Key> keys = last_days(company, all);
  CO_TRY_ASSIGN(auto days, co_await ask_days<std::vector<Section>>(shard_, keys, DayQuestion::latest, quorums));
  std::vector<QueryPiece> pieces;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (days[i].empty()) co_return error(Errc::unavailable, "readings were erased while the latest were being read");
    for (Section& section : days[i])
      pieces.push_back({all[i].series, std::move(section.unit), std::move(section.chunk)});
  }
  co_return pieces;
}

Task<Result<DayHeader>> Sensors::header(const std::string& company, const SeriesName& series, std::int32_t day,
                                        const Quorums& quorums) {
  CO_TRY(check_sensor_name("company", company));
  if (span_of_day(day).from < this->company(company).kept_from) co_return DayHeader();
  const Key key = header_key(company, series, day);
  CO_TRY_ASSIGN(auto headers, co_await ask_days<DayHeader>(shard_, std::span(&key, 1), DayQuestion::header, quorums));
  co_return std::move(headers.front());
}

}  // namespace dendro
