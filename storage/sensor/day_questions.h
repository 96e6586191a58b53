// What a coordinator can ask a replica about a series-day, and the answers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/flat.h"
#include "storage/sensor/day.h"
#include "storage/sensor/detail.h"
#include "storage/sensor/grid.h"

namespace dendro {

// The first byte of a question.
enum class DayQuestion : std::uint8_t {
  overlap = 1,
  readings = 2,
  extent = 3,
  header = 4,
  latest = 5,
  // These three are of format level 2.
  piece = 6,
  latest_within = 7,
  brief = 8
};

// Answered with a list of sections. So is DayQuestion::latest, which takes no argument, for the last instant, and
// DayQuestion::latest_within for the last in a TimeSpan.
struct ReadingsQuestion {
  TimeSpan span;
  std::uint32_t exclude_flags = 0;
  std::optional<Grid> grid;
  DetailLevel detail = DetailLevel::none;
  DENDRO_FIELDS(span, exclude_flags, grid, detail)
};

// Consecutive readings in one unit: a chunk, or buckets. A bucket may go on in the next section or day.
struct Section {
  std::string unit;
  std::string chunk;
  Flat<Bucket> buckets;
  Flat<Detail> details;  // One for each bucket, if they were asked for.
  DENDRO_FIELDS(unit, chunk, buckets, details)
};

// The answer to DayQuestion::extent, which takes no argument.
struct DayExtent {
  std::uint64_t count = 0;
  TimeSpan span;
  Generation generation = 0;
  DENDRO_FIELDS(count, span, generation)
};

// The answer to DayQuestion::header, which takes no argument, and what a header key is read as.
struct DayHeader {
  std::string unit;
  Nanos interval = 0;
  Nanos first = 0;
  Nanos last = 0;
  std::vector<Bucket> hours;  // Those that have readings. Empty if the day has none.
  DENDRO_FIELDS(unit, interval, first, last, hours)
};

// The answer to DayQuestion::brief, which takes no argument: what a list of series shows of its last day.
struct DayBrief {
  DayExtent extent;
  Nanos interval = 0;
  std::vector<Section> latest;  // As for DayQuestion::latest.
  DENDRO_FIELDS(extent, interval, latest)
};

inline std::string ask(DayQuestion question) { return {static_cast<char>(question)}; }

// Adds `summary` to the last bucket if that begins at `start`, or else as a new one.
void add_to_buckets(std::vector<Bucket>& buckets, Nanos start, const Summary& summary);
// Likewise, with the details beside them.
void add_to_buckets(std::vector<Bucket>& buckets, std::vector<Detail>& details, const Bucket& bucket,
                    const Detail& detail);

Result<Answer> answer_about_day(const Day& day, std::string_view question, std::string_view resume, Parts& parts);

// A place to resume at, within a day. Empty bytes are the beginning of time.
std::string encode_resume(Nanos time);
Result<Nanos> decode_resume(std::string_view resume);

}  // namespace dendro
