#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "http/formats/input/layout.h"

namespace dendro {

// Puts a row's time together from its cells.
class RowTime {
 public:
  explicit RowTime(const Layout& layout);

  void begin_row() {
    clock_ = {};
    fraction_ = 0;
  }
  // Reads a time that is all in one cell, where it lies. Null unless it is one instant that may be stored.
  [[gnu::always_inline]] const char* parse_plain(const char* next, const char* end, Nanos& time) {
    if (epoch_unit_ == 0) return parse_plain_date(next, end, time);
    next = parse_count(next, end, epoch_unit_, '.', time);
    return allowed_epochs_.contains(time) ? next : nullptr;
  }
  // False if the cell is not what its role asks for.
  bool read(Role role, std::string_view cell);
  // False if the cells name no instant that may be stored.
  bool resolve(Zone::Instants& instants) {
    if (!is_epoch_) return resolve_written(instants);
    instants.first = epoch_;
    return allowed_epochs_.contains(epoch_);
  }

  // Why read() and resolve() failed.
  std::string explain_cell(Role role, std::string_view cell) const;
  std::string explain();

 private:
  const char* parse_plain_date(const char* next, const char* end, Nanos& time);
  const char* parse_written(const char* next, const char* end, bool comma_is_decimal);
  Nanos local() const { return span_of_day(day_).from + clock_.since_midnight + fraction_; }
  bool resolve_written(Zone::Instants& instants);

  const ReadOptions& options_;
  std::optional<Zone> zone_;
  Nanos epoch_unit_;
  TimeSpan allowed_epochs_;

  bool is_epoch_ = false;
  Nanos epoch_ = 0;
  std::int32_t day_ = 0;
  std::string date_;  // The text of day_, which the next row is likely to begin with.
  Clock clock_;
  Nanos fraction_ = 0;
};

}  // namespace dendro
