#include "storage/sensor/day_questions.h"

#include <algorithm>

#include "base/limits.h"
#include "storage/sensor/chunk.h"
#include "storage/sensor/day_overlap.h"
#include "storage/sensor/day_piece.h"

namespace dendro {
namespace {

// A run to unpack into. It is kept, as a fresh one costs more in page faults than unpacking does.
Run& scratch_run() {
  thread_local Run run;
  return run;
}

// Builds the answer to a ReadingsQuestion, chunk by chunk.
class Selection {
 public:
  Selection(const DayFacts& facts, const ReadingsQuestion& question) : facts_(facts), question_(question) {}

  Status add(const ChunkEntry& chunk, Parts& parts) {
    const bool untouched = question_.exclude_flags == 0 && facts_.next_unit_change(chunk.span.from) >= chunk.span.to;
    if (untouched && question_.grid && question_.detail == DetailLevel::none && summaries_suffice(chunk)) {
      add_summaries(chunk);
    } else if (untouched && !question_.grid && question_.span.covers(chunk.span) &&
               chunk.count() <= limits::chunk_readings) {
      TRY_ASSIGN(const Row part, parts.get(chunk.id()));
      TRY_ASSIGN(const PackedRun packed, decode<PackedRun>(*part, "part of a sensor day"));
      add_chunk(chunk.span.from, std::string(packed.chunk));
    } else {
      TRY(chunk.load_unmarked(parts, scratch_run().readings));
      add_readings(scratch_run());
    }
    return ok;
  }

  bool full() const { return bytes_ >= limits::answer_bytes; }
  // Where in a chunk it became full. A chunk takes far more room as narrow buckets than as it is stored.
  std::optional<Nanos> stopped_at() const { return stopped_at_; }
  std::string encoded() const {
    std::string out;
    if (sections_.empty()) return out;
    out.reserve(bytes_ + 16 * sections_.size());
    encode_to(out, sections_);
    return out;
  }

 private:
  bool wanted(TimeSpan span) const { return span.overlaps(question_.span); }

  TimeSpan bucket_at(Nanos time) {
    if (!bucket_.contains(time)) bucket_ = question_.grid->bucket(time);
    return bucket_;
  }

  bool in_one_bucket(TimeSpan span) { return question_.span.covers(span) && bucket_at(span.from).covers(span); }

  bool summaries_suffice(const ChunkEntry& chunk) {
    return in_one_bucket(chunk.span) || std::ranges::all_of(chunk.hours, [&](const HourEntry& entry) {
             const TimeSpan span = chunk.span_of(entry);
             return !wanted(span) || in_one_bucket(span);
           });
  }

  void add_summaries(const ChunkEntry& chunk) {
    if (in_one_bucket(chunk.span)) {
      Summary whole;
      for (const HourEntry& entry : chunk.hours) whole.add(entry.summary());
      return add_summary(chunk.span.from, whole);
    }
    Flat<Bucket>& buckets = section_at(std::max(chunk.span.from, question_.span.from)).buckets;
    if (buckets.empty()) buckets.reserve(chunk.hours.size());
    for (const HourEntry& entry : chunk.hours) {
      const TimeSpan span = chunk.span_of(entry);
      if (wanted(span)) add_to_buckets(buckets, bucket_at(span.from).from, entry.summary());
    }
    bytes_ += chunk.hours.size() * sizeof(Bucket);
    if (buckets.empty()) sections_.pop_back();
  }

  Section& section_at(Nanos time) {
    const std::string_view unit = facts_.unit_at(time);
    if (sections_.empty() || sections_.back().unit != unit) sections_.push_back({std::string(unit), {}, {}});
    return sections_.back();
  }

  void add_summary(Nanos time, const Summary& summary) {
    add_to_buckets(section_at(time).buckets, bucket_at(time).from, summary);
    bytes_ += sizeof(Bucket);
  }

  void reduce(std::span<const Nanos> times, std::span<const double> values) {
    const Summary summary = summarise(values);
    if (question_.detail == DetailLevel::none) return add_summary(times.front(), summary);
    Section& section = section_at(times.front());
    add_to_buckets(section.buckets, section.details, {bucket_at(times.front()).from, summary},
                   Detail::of(times, values, summary, question_.detail));
    bytes_ += sizeof(Bucket) + sizeof(Detail);
  }

  void add_chunk(Nanos time, std::string chunk) {
    bytes_ += chunk.size();
    sections_.push_back({std::string(facts_.unit_at(time)), std::move(chunk), {}});
  }

  void drop_flagged(Readings& readings) const {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < readings.size(); ++i) {
      readings.times[kept] = readings.times[i];
      readings.values[kept] = readings.values[i];
      readings.flags[kept] = readings.flags[i];
      kept += (readings.flags[kept] & question_.exclude_flags) == 0 ? 1 : 0;
    }
    readings.resize(kept);
  }

  void add_readings(Run& run) {
    if (question_.exclude_flags != 0) drop_flagged(run.readings);
    const std::size_t end = run.find(question_.span.to);
    for (std::size_t begin = run.find(question_.span.from), stop = 0, last_size = 0; begin < end; begin = stop) {
      const Nanos time = run.time(begin);
      if (question_.grid && full() && begin > 0 && run.time(begin - 1) < time) {
        stopped_at_ = time;
        return;
      }
      const Nanos edge = std::min(facts_.next_unit_change(time), question_.grid ? bucket_at(time).to : all_time.to);
      // At a steady interval, each bucket has as many readings as the last.
      stop = begin + last_size;
      if (last_size == 0 || stop >= end || run.time(stop - 1) >= edge || run.time(stop) < edge)
        stop = std::min({end, run.find(edge), begin + limits::chunk_readings});
      last_size = stop - begin;
      if (question_.grid) {
        reduce({&run.readings.times[begin], stop - begin}, {&run.readings.values[begin], stop - begin});
      } else {
        add_chunk(time, pack_chunk(run.readings, begin, stop));
      }
    }
  }

  const DayFacts& facts_;
  const ReadingsQuestion& question_;
  TimeSpan bucket_;
  std::vector<Section> sections_;
  std::size_t bytes_ = 0;
  std::optional<Nanos> stopped_at_;
};

Result<Answer> select_readings(const Day& day, ReadingsQuestion question, std::string_view resume, Parts& parts) {
  if (question.grid && !question.grid->valid()) {
    return error(Errc::invalid, "the buckets have no valid width, or a node lacks their time zone");
  }
  TRY_ASSIGN(const Nanos resume_at, decode_resume(resume));
  question.span.from = std::max(question.span.from, resume_at);
  Selection selection(day.facts, question);
  const std::size_t reads_before = parts.reads();
  for (const ChunkEntry& chunk : day.within(question.span)) {
    if (selection.full() || parts.reads() - reads_before >= limits::answer_parts) {
      return Answer{selection.encoded(), encode_resume(chunk.span.from)};
    }
    TRY(selection.add(chunk, parts));
    if (const auto time = selection.stopped_at()) return Answer{selection.encoded(), encode_resume(*time)};
  }
  return Answer{selection.encoded(), {}};
}

Result<Answer> select_latest(const Day& day, TimeSpan span, Parts& parts) {
  const auto chunks = day.within(span);
  // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile a reverse view.
  for (auto chunk = chunks.rbegin(); chunk != chunks.rend(); ++chunk) {
    Nanos last = chunk->span.to - 1;
    if (last >= span.to) {
      TRY(chunk->load_unmarked(parts, scratch_run().readings));
      last = scratch_run().time(scratch_run().find(span.to) - 1);
    }
    if (last >= span.from) return select_readings(day, {{last, last + 1}}, {}, parts);
  }
  return Answer();
}

DayExtent measure(const Day& day) {
  DayExtent extent{0, {}, day.facts.generation};
  for (const ChunkEntry& chunk : day.chunks) extent.count += chunk.count();
  if (extent.count > 0) extent.span = {day.chunks.front().span.from, day.chunks.back().span.to};
  return extent;
}

// The declared one, or else the median of the day's first gaps.
Result<Nanos> interval_of(const Day& day, Parts& parts) {
  if (const Nanos declared = day.facts.declared_interval(); declared != 0) return declared;
  constexpr std::size_t gaps_max = 1024;
  std::vector<Nanos> gaps;
  Nanos previous = day.chunks.front().span.from;
  for (const ChunkEntry& chunk : day.chunks) {
    if (gaps.size() == gaps_max) break;
    TRY(chunk.load(parts, scratch_run()));
    for (const Nanos time : scratch_run().readings.times) {
      if (time > previous && gaps.size() < gaps_max) gaps.push_back(time - previous);
      previous = time;
    }
  }
  if (gaps.empty()) return nanos_per_day;
  const auto median = gaps.begin() + static_cast<std::ptrdiff_t>((gaps.size() - 1) / 2);
  std::nth_element(gaps.begin(), median, gaps.end());
  return rounded_interval(*median);
}

Result<std::string> describe(const Day& day, Parts& parts) {
  if (day.chunks.empty()) return std::string();
  DayHeader header{{}, 0, day.chunks.front().span.from, day.chunks.back().span.to - 1, {}};
  header.unit = day.facts.unit_at(header.last);
  TRY_ASSIGN(header.interval, interval_of(day, parts));
  const Nanos midnight = span_of_day(day_of(header.first)).from;
  for (const ChunkEntry& chunk : day.chunks) {
    const bool sparse = std::ranges::count(chunk.hours, HourEntry::whole_chunk, &HourEntry::hour) > 0;
    if (sparse) TRY(chunk.load(parts, scratch_run()));
    for (const HourEntry& entry : sparse ? hours_of(scratch_run(), 0, scratch_run().size()) : chunk.hours) {
      add_to_buckets(header.hours, midnight + entry.hour * nanos_per_hour, entry.summary());
    }
  }
  return encode(header);
}

Result<std::string> describe_briefly(const Day& day, Parts& parts) {
  DayBrief brief{measure(day)};
  if (day.chunks.empty()) return encode(brief);
  TRY_ASSIGN(brief.interval, interval_of(day, parts));
  TRY_ASSIGN(const Answer latest, select_latest(day, all_time, parts));
  TRY_ASSIGN(brief.latest, decode<std::vector<Section>>(latest.bytes, "latest readings"));
  return encode(brief);
}

Result<Answer> whole(Result<std::string> bytes) {
  if (!bytes) return bytes.error();
  return Answer{std::move(*bytes), {}};
}

}  // namespace

void add_to_buckets(std::vector<Bucket>& buckets, Nanos start, const Summary& summary) {
  if (buckets.empty() || buckets.back().start != start) {
    buckets.push_back({start, summary});
  } else {
    buckets.back().summary.add(summary);
  }
}

void add_to_buckets(std::vector<Bucket>& buckets, std::vector<Detail>& details, const Bucket& bucket,
                    const Detail& detail) {
  if (buckets.empty() || buckets.back().start != bucket.start) {
    details.push_back(detail);
  } else {
    details.back().add(buckets.back().summary, detail, bucket.summary);
  }
  add_to_buckets(buckets, bucket.start, bucket.summary);
}

Result<Answer> answer_about_day(const Day& day, std::string_view question, std::string_view resume, Parts& parts) {
  if (has_tag(question, DayQuestion::extent)) return whole(encode(measure(day)));
  if (has_tag(question, DayQuestion::brief)) return whole(describe_briefly(day, parts));
  if (has_tag(question, DayQuestion::header)) return whole(describe(day, parts));
  if (has_tag(question, DayQuestion::latest)) return select_latest(day, all_time, parts);
  if (has_tag(question, DayQuestion::latest_within) || has_tag(question, DayQuestion::piece)) {
    TRY_ASSIGN(const auto span, decode<TimeSpan>(question.substr(1), "question"));
    return has_tag(question, DayQuestion::piece) ? cut_piece(day, span, resume, parts)
                                                 : select_latest(day, span, parts);
  }
  if (has_tag(question, DayQuestion::overlap)) {
    TRY_ASSIGN(const auto overlap, decode_tagged<OverlapQuestion>(DayQuestion::overlap, question, "question"));
    return whole(find_overlap(day, overlap, parts));
  }
  TRY_ASSIGN(const auto* const readings, decode_question<ReadingsQuestion>(DayQuestion::readings, question));
  return select_readings(day, *readings, resume, parts);
}

std::string encode_resume(Nanos time) { return encode(time); }

Result<Nanos> decode_resume(std::string_view resume) {
  if (resume.empty()) return all_time.from;
  return decode<Nanos>(resume, "place to resume at");
}

}  // namespace dendro
