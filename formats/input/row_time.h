#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/input/layout.h"
#include "storage/sensor/series_key.h"

namespace dendro {

// Puts a row's time together from its cells.
class RowTime {
 public:
  explicit RowTime(const Layout& layout);

  void begin_row() {
    clock_ = {};
    extra_ = 0;
  }
  // Reads a time where it lies: one cell, or a date and the time of day in the next. Null unless it is one instant
  // that is to be stored, which `time` then is, shifted.
  [[gnu::always_inline]] const char* parse_plain(const char* next, const char* end, Nanos& time) {
    next = epoch_unit_ == 0 ? parse_plain_date(next, end, time) : parse_count(next, end, epoch_unit_, '.', time);
    if (!plain_times_.contains(time)) return nullptr;
    time += shift_;
    return next;
  }
  // False if the cell is not what its role asks for.
  bool read(Role role, std::string_view cell);
  // For a row that has no time of its own.
  void count_row(std::uint64_t row);
  // Moves a date that has no time of day on to that one.
  void set_time_of_day(Nanos time) { extra_ = time; }
  // False if the cells name no instant. It is not yet shifted.
  bool resolve(Zone::Instants& instants) {
    if (!is_epoch_) return (!date_in_parts_ || join_date()) && resolve_written(instants);
    instants = {epoch_, 0};
    return allowed_epochs_.contains(epoch_);
  }
  // As the cells write it, whatever its zone. Requires a call of resolve().
  Nanos local() const { return span_of_day(day_).from + clock_.since_midnight + extra_; }

  // Why read() and resolve() failed.
  std::string explain_cell(Role role, std::string_view cell) const;
  std::string explain();

 private:
  const char* parse_plain_date(const char* next, const char* end, Nanos& time);
  const char* parse_day(const char* next, const char* end);
  bool read_counted(std::string_view cell);
  bool read_part(Role role, std::string_view cell);
  bool join_date();
  bool resolve_written(Zone::Instants& instants);

  const ReadOptions& options_;
  std::optional<Zone> zone_;
  Nanos epoch_unit_;
  std::optional<CountOrigin> origin_;
  Nanos shift_;  // With the origin.
  TimeSpan allowed_epochs_;
  TimeSpan plain_times_;
  bool compact_dates_;
  bool date_in_parts_;
  char before_clock_;  // The separator, if the time of day has a column of its own.

  bool is_epoch_ = false;
  Nanos epoch_ = 0;
  std::int32_t day_ = 0;
  std::string date_;                                   // The text of day_, which the next row is likely to begin with.
  std::array<std::optional<unsigned>, 4> date_parts_;  // By role, from Role::year on.
  Clock clock_;
  Nanos extra_ = 0;  // From columns of hours, minutes, seconds and fractions.
};

// Decides between the two instants of a local time that occurs twice, by the order of each series' rows: the first,
// until the rows step back. The other way round if the newest row comes first.
class RepeatedHours {
 public:
  Nanos choose(const SeriesName& series, Zone::Instants instants, bool newest_first);
  bool empty() const { return passages_.empty(); }
  // About how much memory it takes.
  std::size_t bytes() const { return bytes_; }

 private:
  struct Passage {
    Nanos last = 0;  // The first instant of the last row's local time.
    std::uint64_t rows = 0;
    bool stepped_back = false;
  };
  std::map<SeriesName, Passage> passages_;
  std::size_t bytes_ = 0;
};

// What the parser of a block needs to know of all the rows before it.
struct RowOrder {
  RepeatedHours hours;
  std::uint64_t untimed_rows = 0;
};

}  // namespace dendro
