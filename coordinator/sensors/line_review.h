// Keeps the tags of the lines in one write, and keeps two measurements from being merged into one series.
#pragma once

#include "coordinator/sensors/descriptions.h"

namespace dendro {

// Some readings of a series, and the name of the lines that they came from. The names are checked.
struct Sighting {
  std::string_view serial;
  std::string_view channel;
  std::string_view line_name;
  Nanos time = 0;  // Of the last.
};

// Tells the writer why these readings are not under the serial.
std::string stranger_notice(const Sighting& stranger);

class LineReview {
 public:
  // `bucket` is the company's.
  LineReview(Coordinator& coordinator, const std::string& bucket, const Quorums& quorums);

  // A series belongs to the first measurement that gives it readings. Returns true for each sighting of another, whose
  // readings must go under their line's whole name.
  Task<Result<std::vector<bool>>> find_strangers(std::span<const Sighting> sightings);
  // Call it once the readings are stored. Each series keeps the tags of its latest reading. `log` may be null.
  Task<Status> keep(StepLog* log);

 private:
  struct Verdict {
    std::uint64_t subject = 0;  // A hash of the series and the measurement.
    std::uint64_t name = 0;     // And one of the line's name.
    bool is_stranger = false;
  };
  Verdict verdict_on(const Sighting& sighting) const;

  Coordinator& coordinator_;
  std::uint64_t seed_;
  Nanos kept_from_;
  Descriptions descriptions_;
  std::vector<DescriptionChange> changes_;
  std::vector<Verdict> verdicts_;
};

}  // namespace dendro
