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
  // `log` may be null.
  LineReview(Coordinator& coordinator, const std::string& company, const Quorums& quorums, StepLog* log);

  // A series belongs to the first measurement that comes with readings for it. Returns true for each sighting of
  // another, whose readings must go under their line's whole name.
  Task<Result<std::vector<bool>>> find_strangers(std::span<const Sighting> sightings);
  // Call it once the readings are stored. Each series keeps the tags of its latest reading.
  Task<Status> keep();

 private:
  std::uint64_t subject_of(std::string_view serial, std::string_view channel, std::string_view line_name) const;
  void learn(const SeriesName& series, std::string_view line_name, bool is_stranger) const;
  // `indexes` are of all the sightings of one series.
  void judge(const DescribedSeries& held, std::span<const Sighting> sightings, std::span<const std::size_t> indexes,
             std::vector<bool>& strangers);
  Task<Result<std::map<SeriesName, Nanos>>> last_instants() const;

  Coordinator& coordinator_;
  std::string company_;
  Quorums quorums_;
  StepLog* log_;
  std::uint64_t seed_;
  Descriptions descriptions_;
  std::vector<DescriptionChange> changes_;  // In order of series.
};

}  // namespace dendro
