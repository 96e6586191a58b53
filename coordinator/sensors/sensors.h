#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/task.h"
#include "coordinator/sensors/delivery.h"
#include "coordinator/sensors/single_readings.h"
#include "ring/document/bucket_props.h"
#include "ring/document/document.h"
#include "storage/sensor/day_filter.h"
#include "storage/sensor/day_questions.h"
#include "storage/sensor/grid.h"
#include "storage/sensor/line_name.h"
#include "storage/sensor/series_key.h"
#include "storage/sensor/summary.h"

namespace dendro {

class Coordinator;
class StepLog;

// What becomes of a reading when another is stored at its instant.
enum class OnConflict : std::uint8_t {
  refuse,  // But if it has been replaced on purpose, it is only counted.
  // Refuses it in any case. It is for all the writes that replace a span, and the day remembers what they erase.
  correct,
  replace,
  // As correct and replace, and a chunk may hold several readings at one instant, as after writes that raced.
  move,
  restore
};

// A reading that was refused, because another is stored at its instant.
struct Conflict {
  std::uint32_t delivery = 0;  // Its index in the call,
  std::uint32_t reading = 0;   // and the reading's index in that chunk.
  Nanos time = 0;
  double stored_value = 0;
  std::uint32_t stored_flags = 0;
  DENDRO_FIELDS(delivery, reading, time, stored_value, stored_flags)
};

struct WriteReport {
  std::uint64_t stored = 0;
  std::uint64_t duplicates = 0;
  std::vector<Conflict> conflicts;  // In the order of the deliveries.
  std::uint64_t replaced = 0;       // Of those stored: how many took the place of another value.
  std::uint64_t expired = 0;        // Not stored, as they are older than the company keeps readings.
  std::uint64_t corrected = 0;      // Not stored, as they have been replaced on purpose.
  std::string notice;
};

// One series of an answer, pieced together from others: a measuring point, whose loggers have changed.
struct Label {
  struct Source {
    SeriesName series;
    TimeSpan span = all_time;
  };
  std::string name;
  std::vector<Source> sources;  // In order of time, without overlap.
};

// A series must have each of these keys, with one of its values.
using WantedTags = std::map<std::string, std::set<std::string>>;

struct SensorQuery {
  std::string company;
  SeriesFilter filter;
  TimeSpan span = all_time;
  std::uint32_t exclude_flags = 0;
  // With neither of these two, the readings are raw. `points` picks a grid from the part of the span that has data.
  std::optional<Grid> grid;
  std::optional<std::uint64_t> points;
  std::string points_zone;  // Of the grid that `points` picks.
  DetailLevel detail = DetailLevel::none;
  bool include_invalid = false;  // Else the spans that are marked invalid are left out.
  bool include_expired = false;  // Else what is past the retention is left out, though it may be stored still.
  Quorums quorums;
  std::function<bool()> abandoned;  // If set, the query fails soon after this turns true.
  // In place of the filter. Their pieces have the label as their serial, and no channel.
  std::vector<Label> labels;
  WantedTags tags;  // Beside the filter.
  // For latest(): only the series that have had no reading for so long. One that is dated in the future does not count.
  std::optional<Nanos> silent_for;
};

// Consecutive readings of one series in one unit: a chunk if the query is raw, else buckets. Never empty.
struct QueryPiece {
  SeriesName series;
  std::string unit;
  std::string chunk;
  std::vector<Bucket> buckets;
  std::vector<Detail> details;  // One for each bucket, if the query asked for them.
  std::string company;          // Only in an answer about several.
};

template <class Item>
class SensorStream {
 public:
  virtual ~SensorStream() = default;
  // The next items, by series and then time. Empty at the end.
  virtual Task<Result<std::vector<Item>>> next() = 0;
};

// Each bucket is whole.
using QueryStream = SensorStream<QueryPiece>;

struct SeriesInfo {
  SeriesName series;
  std::string unit;    // As of the last reading,
  Nanos interval = 0;  // and of the last day.
  Nanos first = 0;
  Nanos last = 0;
  std::uint64_t count = 0;
  Nanos gap_before_last = 0;         // From the reading before, if the last is the only one of its day.
  Tags tags;                         // Unless its serial shows them.
  std::optional<DayBrief> last_day;  // If it is known already.
};

using SeriesStream = SensorStream<SeriesInfo>;

struct TagCount {
  std::string key;
  std::string value;
  std::uint64_t series = 0;  // That have it.
};

// Reads and writes sensor data across the cluster, from one loop. Errors are as for Objects.
class Sensors {
 public:
  explicit Sensors(Coordinator& coordinator) : coordinator_(coordinator) {}

  // Stores all readings that contradict no stored one, nor an earlier one in this call. Harmless to repeat. Checks the
  // names, the chunks, limits::write_readings and limits::write_deliveries, and stores nothing if any check fails.
  Task<Result<WriteReport>> write(const std::string& company, std::vector<Delivery> deliveries, const Quorums& quorums,
                                  OnConflict on_conflict = OnConflict::refuse, StepLog* log = nullptr);
  // Checks as write() does, and returns where to cut the deliveries into writes of about a shipment each. Those of one
  // series and day stay together, so the writes in turn do what one would. It computes, so call it on a worker.
  static Result<std::vector<std::size_t>> divide(const std::string& company, const std::vector<Delivery>& deliveries,
                                                 OnConflict on_conflict);
  // An empty batch for a company whose name is checked.
  SingleReadings single_readings(const std::string& company) const;
  // Stores the readings that a quorum finds plainly new, all in one question. Returns true for each of the others,
  // which are left to write().
  Task<Result<std::vector<bool>>> write_singles(const SingleReadings& readings, const Quorums& quorums);
  // A name that the cluster does not know is Errc::not_found: see KnownNames. series() checks only the company's.
  Task<Result<std::unique_ptr<QueryStream>>> query(SensorQuery query);
  // Of the query it takes the filter, the tags and the quorums.
  Task<Result<std::unique_ptr<SeriesStream>>> series(SensorQuery query);
  // For each series, a chunk of its last instant. Of the query it also takes include_invalid and silent_for.
  Task<Result<std::unique_ptr<QueryStream>>> latest(SensorQuery query);
  Task<Result<DayHeader>> header(const std::string& company, const SeriesName& series, std::int32_t day,
                                 const Quorums& quorums);

 private:
  Coordinator& coordinator_;
};

}  // namespace dendro
