// What an operation keeps of the readings that it changes.
#pragma once

#include <map>

#include "coordinator/operations/step_log.h"
#include "storage/sensor/day_filter.h"
#include "storage/sensor/day_piece.h"

namespace dendro {

// The first byte of a step on a company's bucket.
enum class CompanyStep : std::uint8_t { readings = 1, marks = 2, descriptions = 3 };

// What one write did in a span of one series-day. The lists hold parts, as a DayPiece does.
struct DayStep {
  SeriesName series;
  TimeSpan span;
  std::vector<std::string> erased;    // What was at the instants that it left empty,
  std::vector<std::string> replaced;  // and at those where it left something else.
  std::vector<std::string> written;   // What it stored, unless that bears the step's tag.
  std::vector<DeclaredUnit> units;    // Of the day, before the write.
  Nanos interval = 0;
  std::optional<SeriesName> moved_to;  // The series that has what it erased.
  Generation generation = 0;           // Of what it stored under the step's tag.
  std::vector<Superseded> remembered;  // What it made the day remember for a correction,
  std::vector<Superseded> forgotten;   // and what it put an end to.
  DENDRO_FIELDS(series, span, erased, replaced, written, units, interval, moved_to, generation, remembered, forgotten)

  static DayStep before(SeriesName series, const DayPiece& piece);
  bool holds_readings() const { return !erased.empty() || !replaced.empty() || !written.empty(); }
  bool has_to_put_back() const { return holds_readings() || !remembered.empty() || !forgotten.empty(); }
  // For an erase, which ends all that the day remembers there but for `kept`.
  void note_superseded(TimeSpan erased_span, const DayFacts& facts, const std::vector<Superseded>& kept);
};

struct ReadingsStep {
  WriterTag tag = 0;
  std::vector<DayStep> days;
  DENDRO_FIELDS(tag, days)
};

// Gathers days into steps of a good size.
class DaySteps {
 public:
  DaySteps(StepLog& log, const std::string& bucket, WriterTag tag)
      : log_(log), bucket_{std::string(sensors_type), bucket}, step_{tag} {}

  void add(DayStep day, Effect effect);
  void count(Effect effect) { effect_ += effect; }
  bool full() const;
  // Keeps all that has been added.
  Task<Status> flush();

 private:
  StepLog& log_;
  BucketId bucket_;
  ReadingsStep step_;
  Effect effect_;
  std::size_t bytes_ = 0;
};

// What a write removes of a day: all in the span `erased`, and with `replaces` all at its own instants.
struct Displacement {
  std::string_view chunk;  // Empty if it stores nothing.
  std::optional<TimeSpan> erased;
  bool replaces = false;
  bool corrects = false;  // As OnConflict::correct.
  WriterTag tag = 0;
  Generation fence = 0;
};
struct Displaced {
  DayStep step;  // Without what only the write's own tag had delivered, and the instants where it changes nothing.
  std::uint64_t erased = 0;
  std::vector<Superseded> superseded;  // For a correction to remember.
};
Result<Displaced> displaced_by(const Displacement& write, SeriesName series, const DayPiece& piece);

// Adds to `out` those of `some` that are about other readings than all of `others`.
void add_missing(std::vector<Superseded>& out, const std::vector<Superseded>& some,
                 const std::vector<Superseded>& others);

// Takes purged readings out of steps. Give it the newest first, so that it can follow them back through renames.
class ReadingsPurge {
 public:
  void add(const SeriesName& series, TimeSpan span) { of_series_[series].push_back(span); }
  void add(SeriesFilter filter, TimeSpan span) { of_filters_.emplace_back(std::move(filter), span); }
  bool empty() const { return of_series_.empty() && of_filters_.empty(); }
  Result<std::string> rewrite(std::string_view step);

 private:
  std::vector<TimeSpan> spans_of(const SeriesName& series) const;

  std::map<SeriesName, std::vector<TimeSpan>> of_series_;
  std::vector<std::pair<SeriesFilter, TimeSpan>> of_filters_;
};

}  // namespace dendro
