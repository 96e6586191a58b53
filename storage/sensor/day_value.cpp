#include "storage/sensor/day_value.h"

#include <algorithm>

#include "base/limits.h"
#include "storage/sensor/day_questions.h"
#include "storage/sensor/day_tail.h"
#include "storage/sensor/single_reading.h"

namespace dendro {
namespace {

// An hour's digest tells that its readings are the same however they are packed, and a hash that a chunk is.
struct Outline {
  std::vector<std::uint64_t> hour_digests;
  std::vector<std::uint64_t> chunk_hashes;  // Sorted.
  DENDRO_FIELDS(hour_digests, chunk_hashes)
};

Outline outline_of(const Day& day) {
  Outline outline{std::vector<std::uint64_t>(HourEntry::whole_chunk + 1), {}};
  for (const ChunkEntry& chunk : day.chunks) {
    for (const HourEntry& entry : chunk.hours) outline.hour_digests[entry.hour] += entry.digest;
    outline.chunk_hashes.push_back(chunk.hash);
  }
  std::ranges::sort(outline.chunk_hashes);
  return outline;
}

class DayValue final : public Value {
 public:
  DayValue(Day day, bool exists) : day_(std::move(day)), exists_(exists) {}

  std::uint64_t digest() const override {
    return exists_ ? day_digest(day_.facts.digest(), day_.readings_digest()) : 0;
  }

  std::vector<PartId> part_ids() const override {
    std::vector<PartId> ids;
    ids.reserve(day_.chunks.size());
    for (const ChunkEntry& chunk : day_.chunks) ids.push_back(chunk.id());
    return ids;
  }

  bool tombstone() const override { return day_.chunks.empty() && day_.facts.superseded_within(all_time).empty(); }
  std::uint32_t generation() const override { return day_.facts.generation; }

  Extent extent() const override {
    std::size_t readings = 0;
    for (const ChunkEntry& chunk : day_.chunks) readings += chunk.count();
    return extent_of_readings(readings);
  }

  Result<std::string> merge(std::string_view bytes, Parts& parts) override {
    if (const auto single = SingleCopy::from(bytes)) return merge(single->in_full(), parts);
    TRY_ASSIGN(const auto copy, decode_tagged<DayCopy>(Kind::sensor_day, bytes, "copy of a sensor day"));
    const bool outdated = !copy.parts.empty() && copy.facts.generation < day_.facts.generation;
    TRY(day_.merge(copy, parts));
    exists_ = true;
    return std::string(outdated ? outdated_remark : std::string_view());
  }

  Result<std::string> update(std::string_view /*change*/, const Issuer& /*issuer*/, Parts& /*parts*/) override {
    return error(Errc::invalid, "sensor data changes only by merging");
  }

  Result<std::string> seal(Parts& parts) override {
    TRY(day_.compact(parts));
    return encode(day_);
  }

  std::unique_ptr<Tail> open_tail() const override { return open_day_tail(day_); }

  std::string outline() const override { return encode(outline_of(day_)); }

  Result<Answer> extract(std::string_view outline, std::string_view resume, Parts& parts) const override {
    Outline theirs;
    if (!outline.empty()) {
      TRY_ASSIGN(theirs, decode<Outline>(outline, "outline of a sensor day"));
    }
    theirs.hour_digests.resize(HourEntry::whole_chunk + 1);
    const Outline mine = outline_of(day_);
    const auto differs = [&](const HourEntry& entry) {
      return mine.hour_digests[entry.hour] != theirs.hour_digests[entry.hour];
    };
    TRY_ASSIGN(const Nanos from, decode_resume(resume));

    Answer answer;
    DayCopy copy{day_.facts, {}};
    std::vector<Row> rows;
    std::size_t bytes = 0;
    for (const ChunkEntry& chunk : day_.within({from, all_time.to})) {
      if (std::ranges::none_of(chunk.hours, differs) || std::ranges::binary_search(theirs.chunk_hashes, chunk.hash)) {
        continue;
      }
      if (bytes >= limits::answer_bytes || rows.size() >= limits::answer_parts) {
        answer.resume = encode_resume(chunk.span.from);
        break;
      }
      TRY_ASSIGN(rows.emplace_back(), parts.get(chunk.id()));
      bytes += copy.parts.emplace_back(*rows.back()).size();
    }
    answer.bytes = encode_tagged(Kind::sensor_day, copy);
    return answer;
  }

  Result<Answer> answer(std::string_view question, std::string_view resume, Parts& parts) const override {
    return answer_about_day(day_, question, resume, parts);
  }

 private:
  Day day_;
  bool exists_;
};

}  // namespace

Result<std::unique_ptr<Value>> load_day(std::string_view head) {
  Day day;
  if (!head.empty()) {
    TRY_ASSIGN(day, decode<Day>(head, "head of a sensor day"));
  }
  for (const ChunkEntry& chunk : day.chunks) {
    if (std::ranges::any_of(chunk.hours, [](const HourEntry& entry) { return entry.hour > HourEntry::whole_chunk; })) {
      return error(Errc::corrupt, "malformed head of a sensor day");
    }
  }
  return std::unique_ptr<Value>(std::make_unique<DayValue>(std::move(day), !head.empty()));
}

}  // namespace dendro
