#include "coordinator/sensors/valid_days.h"

#include "coordinator/quorum/read.h"

namespace dendro {
namespace {

ScanSpec asking_for(ScanSpec spec, const ReadingsQuestion& question) {
  spec.question = encode_tagged(DayQuestion::readings, question);
  return spec;
}

Task<Result<ReadResult>> ask_one_day(Coordinator& coordinator, Key day, std::string question, std::string resume,
                                     const Quorums& quorums) {
  const Inquiry inquiry{Ask::answer, question, resume};
  CO_TRY_ASSIGN(auto answers, co_await read_agreed(coordinator, std::span(&day, 1), inquiry, quorums));
  co_return std::move(answers.front());
}

}  // namespace

Task<Result<std::shared_ptr<const Marks>>> marks_for(Coordinator& coordinator, const SensorQuery& query) {
  if (query.include_invalid) co_return std::shared_ptr<const Marks>();
  const std::string bucket = bucket_of_company(coordinator, query.company);
  co_return co_await marks_of(coordinator, bucket);
}

ValidDays::ValidDays(Coordinator& coordinator, ScanSpec spec, ReadingsQuestion question,
                     std::shared_ptr<const Marks> marks)
    : coordinator_(coordinator),
      bucket_(spec.bucket.name),
      quorums_(spec.quorums),
      question_(std::move(question)),
      marks_(std::move(marks)),
      scan_(coordinator, asking_for(std::move(spec), question_)),
      names_(bucket_) {}

Status ValidDays::sort_out(Found day) {
  if (day.name == cut_day_) return ok;
  TRY_ASSIGN(const SeriesName* const series, names_.of(day.name));
  if (*series != series_) invalid_ = marks_->invalid_spans(series_ = *series);
  const auto key = invalid_.empty() ? std::nullopt : parse_sensor_key(bucket_, day.name);
  const TimeSpan asked = key ? common(key->span, question_.span) : all_time;
  const std::vector<TimeSpan> parts = parts_outside(asked, invalid_);
  if (parts.size() == 1 && parts.front() == asked) {
    waiting_.push_back({std::move(day)});
    return ok;
  }
  cut_day_ = day.name;
  for (const TimeSpan part : parts) waiting_.push_back({{day.name}, part});
  return ok;
}

Task<Result<Found>> ValidDays::read_part(Waiting& waiting) {
  ReadingsQuestion question = question_;
  question.span = waiting.part.value_or(question.span);
  CO_TRY_ASSIGN(Key day, Key::make(sensors_type, bucket_, waiting.found.name));
  CO_TRY_ASSIGN(ReadResult answer,
                co_await ask_one_day(coordinator_, std::move(day), encode_tagged(DayQuestion::readings, question),
                                     waiting.resume, quorums_));
  waiting.resume = std::move(answer.resume);
  co_return Found{waiting.found.name, std::move(answer.bytes)};
}

Task<Result<std::vector<Found>>> ValidDays::next() {
  if (!marks_ || !marks_->hides_any()) co_return co_await scan_.next();
  std::vector<Found> found;
  while (found.empty()) {
    if (waiting_.empty()) {
      CO_TRY_ASSIGN(std::vector<Found> page, co_await scan_.next());
      if (page.empty()) break;
      for (Found& day : page) CO_TRY(sort_out(std::move(day)));
    } else if (waiting_.front().part) {
      CO_TRY_ASSIGN(Found part, co_await read_part(waiting_.front()));
      if (!part.bytes.empty()) found.push_back(std::move(part));
      if (waiting_.front().resume.empty()) waiting_.pop_front();
    }
    for (; !waiting_.empty() && !waiting_.front().part; waiting_.pop_front())
      found.push_back(std::move(waiting_.front().found));
  }
  co_return found;
}

Task<Result<std::vector<Section>>> latest_valid(Coordinator& coordinator, const std::string& bucket,
                                                const SeriesName& series, TimeSpan span,
                                                const std::vector<TimeSpan>& invalid, const Quorums& quorums) {
  std::vector<TimeSpan> parts;
  const DayVisitor add_parts = [&](const SeriesName& /*series*/, const DayExtent& extent) {
    std::ranges::copy(parts_outside(common(extent.span, span), invalid), std::back_inserter(parts));
    return true;
  };
  CO_TRY(co_await for_each_day(coordinator, day_scan(bucket, exact_filter(series), span, quorums), add_parts));
  for (; !parts.empty(); parts.pop_back()) {
    Key day = header_key(bucket, series, day_of(parts.back().from));
    std::string question = encode_tagged(DayQuestion::latest_within, parts.back());
    CO_TRY_ASSIGN(const ReadResult answer,
                  co_await ask_one_day(coordinator, std::move(day), std::move(question), std::string(), quorums));
    if (!answer.bytes.empty()) co_return decode<std::vector<Section>>(answer.bytes, "answer of a replica");
  }
  co_return std::vector<Section>();
}

}  // namespace dendro
