#include "formats/input/row_time.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/input/cell_shapes.h"

namespace dendro {
namespace {

bool read_count(std::string_view cell, Nanos unit, Nanos& length) {
  const char mark = cell.find(',') == std::string_view::npos ? '.' : ',';
  return !cell.empty() && parse_count(cell.begin(), cell.end(), unit, mark, length) == cell.end();
}

// "08:00:00", then perhaps a fraction and "Z", up to the cell's end. Null for any other form, which parse_clock knows.
const char* parse_usual_clock(const char* next, const char* end, Clock& clock) {
  if (end - next <= 8) return nullptr;
  constexpr std::uint64_t zeros = 0x30303a30303a3030;
  constexpr std::uint64_t headroom = 0x767a7f767a7f767d;  // Carries into a byte's top bit if it passes "29:59:59".
  std::uint64_t word = boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(next)) ^ zeros;
  if (((word | (word + headroom)) & 0x8080808080808080) != 0) return nullptr;
  word = word * 10 + (word >> 8U);
  const auto hours = static_cast<Nanos>(word & 0xffU);
  const auto seconds = static_cast<Nanos>((word >> 24U & 0xffU) * 60 + (word >> 48U & 0xffU));
  Nanos fraction = 0;
  next = next[8] == '.' ? parse_fraction(next + 9, end, nanos_per_second, fraction) : next + 8;
  if (next == nullptr || hours > 23) return nullptr;
  const bool is_utc = *next == 'Z';
  if (!is_utc && *next != ',' && *next != ';' && *next != '\t' && *next != '"') return nullptr;
  clock.since_midnight = (hours * 3600 + seconds) * nanos_per_second + fraction;
  if (is_utc) clock.offset = 0;
  return next + (is_utc ? 1 : 0);
}

}  // namespace

RowTime::RowTime(const Layout& layout)
    : options_(layout.options),
      zone_(options_.zone),
      epoch_unit_(options_.epoch_unit),
      origin_(layout.origin),
      shift_(origin_ ? origin_->time : options_.shift),
      allowed_epochs_(layout.epoch_unit_inferred && !origin_ ? plausible_epochs : all_time),
      compact_dates_(layout.compact_dates),
      date_in_parts_(layout.has(Role::year)),
      before_clock_(layout.has(Role::clock) ? layout.separator : '\0') {
  const auto unshifted = [this](Nanos time) {
    return __builtin_sub_overflow(time, shift_, &time) ? (shift_ > 0 ? INT64_MIN : INT64_MAX) : time;
  };
  plain_times_ = {std::max(allowed_epochs_.from, unshifted(std::max(options_.span.from, all_time.from))),
                  std::min(allowed_epochs_.to, unshifted(std::min(options_.span.to, options_.time_limit)))};
  if (origin_ && (origin_->is_local || options_.shift != 0)) plain_times_ = {};
}

const char* RowTime::parse_day(const char* next, const char* end) {
  const std::string_view text(next, end);
  const char* after = next + std::min(date_.size(), text.size());
  if (date_.empty() || !text.starts_with(date_) || (after != end && is_digit(*after))) {
    after = parse_date(next, end, options_.date_order, day_);
    date_.assign(next, after != nullptr ? after : next);
  }
  return after;
}

const char* RowTime::parse_plain_date(const char* next, const char* end, Nanos& time) {
  begin_row();
  const bool quoted = *next == '"';
  next = parse_day(next + (quoted ? 1 : 0), end);
  if (next == nullptr || (before_clock_ != '\0' && (quoted || *next != before_clock_))) return nullptr;
  const bool clock_follows = before_clock_ != '\0' || *next == ' ' || *next == 'T';
  if (const char* after = clock_follows ? parse_usual_clock(next + 1, end, clock_) : nullptr) {
    next = after;
  } else {
    next = before_clock_ != '\0' ? parse_clock(next + 1, end, false, clock_)
                                 : parse_clock_after_date(next, end, false, clock_);
  }
  Zone::Instants instants;
  if (next == nullptr || (quoted && *next++ != '"') || !resolve_written(instants) || instants.repeat_after != 0) {
    return nullptr;
  }
  time = instants.first;
  return next;
}

bool RowTime::read(Role role, std::string_view cell) {
  if (cell.empty()) return false;
  if (role == Role::clock) {
    return parse_clock(cell.begin(), cell.end(), true, clock_) == cell.end() ||
           parse_compact_clock(cell.begin(), cell.end(), date_in_parts_, clock_) == cell.end();
  }
  if (role != Role::time) return read_part(role, cell);
  if (compact_dates_) return parse_compact_date(cell.begin(), cell.end(), day_, clock_) == cell.end();
  if (origin_) return read_counted(cell);
  is_epoch_ = epoch_unit_ != 0 && read_count(cell, epoch_unit_, epoch_);
  if (is_epoch_) return true;
  const char* after = parse_day(cell.begin(), cell.end());
  return after != nullptr && parse_clock_after_date(after, cell.end(), true, clock_) == cell.end();
}

void RowTime::count_row(std::uint64_t row) {
  is_epoch_ = true;
  if (__builtin_mul_overflow(row, options_.interval, &epoch_) ||
      __builtin_add_overflow(epoch_, options_.start.value_or(0), &epoch_))
    epoch_ = INT64_MAX;
}

bool RowTime::read_counted(std::string_view cell) {
  Nanos count = 0;
  const bool is_days = epoch_unit_ == nanos_per_day;
  if (const auto elapsed = whole_clock(cell)) {
    count = elapsed->since_midnight;
  } else if (is_days || !read_count(cell, epoch_unit_, count)) {
    const auto number = whole_value(cell, cell.find(',') == std::string_view::npos ? '.' : ',');
    // The digits of a count of days are good for no more than a millisecond.
    const Nanos step = is_days ? 1'000'000 : 1;
    const double steps = number.value_or(HUGE_VAL) * static_cast<double>(epoch_unit_) / static_cast<double>(step);
    if (std::fabs(steps * static_cast<double>(step)) >= static_cast<double>(all_time.to)) return false;
    count = std::llround(steps) * step;
  }
  const CountOrigin origin = origin_.value_or(CountOrigin());
  if (__builtin_add_overflow(count, origin.time, &epoch_) || !all_time.contains(epoch_)) return false;
  is_epoch_ = !origin.is_local;
  // A length of time since the start is not moved by a change of the clocks on the way, as a date is.
  const bool is_elapsed = origin.is_local && !is_days && count < 5 * 366 * nanos_per_day;
  if (Zone::Instants start; is_elapsed && zone_ && (start = zone_->find(origin.time)).repeat_after >= 0) {
    epoch_ = start.first + count;
    is_epoch_ = true;
  }
  day_ = day_of(epoch_);
  clock_.since_midnight = epoch_ - span_of_day(day_).from;
  return true;
}

bool RowTime::read_part(Role role, std::string_view cell) {
  if (role == Role::half_day) {
    const Nanos hour = clock_.since_midnight / nanos_per_hour;
    extra_ += ((cell[0] == 'p' || cell[0] == 'P' ? 12 : 0) - (hour == 12 ? 12 : 0)) * nanos_per_hour;
    return is_half_day(cell) && hour >= 1 && hour <= 12;
  }
  if (role == Role::offset) return parse_offset(cell.begin(), cell.end(), clock_.offset.emplace()) == cell.end();
  Nanos count = 0;
  if (role <= Role::day_of_year) {
    if (!read_count(cell, 1, count) || count < 0 || count > 9999) return false;
    date_parts_[static_cast<std::size_t>(role) - static_cast<std::size_t>(Role::year)] = count;
    return true;
  }
  // The length of each part from Role::hour on, and what it must stay below. A day may end at hour 24.
  static constexpr std::array<std::pair<Nanos, Nanos>, 5> parts{{{nanos_per_hour, nanos_per_day + 1},
                                                                 {60 * nanos_per_second, nanos_per_hour},
                                                                 {nanos_per_second, 60 * nanos_per_second},
                                                                 {nanos_per_second, nanos_per_second},
                                                                 {1'000'000, nanos_per_second}}};
  const auto [unit, limit] = parts[static_cast<std::size_t>(role) - static_cast<std::size_t>(Role::hour)];
  if (!read_count(cell, unit, count) || count < 0 || count >= limit) return false;
  extra_ += count;
  return true;
}

bool RowTime::join_date() {
  const auto& [year, month, day, day_of_year] = date_parts_;
  const auto date = day_of_date(*year, month.value_or(1), day.value_or(1));
  day_ = date.value_or(0);
  if (!date || !day_of_year) return date.has_value();
  day_ += static_cast<std::int32_t>(*day_of_year) - 1;
  return day_ >= *date && day_ <= *day_of_date(*year, 12, 31);
}

bool RowTime::resolve_written(Zone::Instants& instants) {
  if (clock_.offset) {
    instants = {local() - *clock_.offset * nanos_per_second, 0};
  } else if (zone_) {
    instants = zone_->find(local());
  } else {
    return false;
  }
  return instants.repeat_after >= 0;
}

std::string RowTime::explain_cell(Role role, std::string_view cell) const {
  const std::string text = in_quotes(cell);
  if (role != Role::time) return fmt::format("{} is not a valid {}", text, role_name(role));
  if (cell.empty()) return "the time is empty";
  if (origin_)
    return fmt::format("the time {} is no count, as the other rows' are, within the years 1680 to 2259", text);
  if (is_number(cell) && !compact_dates_) {
    if (epoch_unit_ == 0)
      return fmt::format("the time {} is a number: give its unit with {}", text, options_.spelt("time_unit"));
    const double year = 1970 + whole_value(cell).value_or(0) / 365.2425 * epoch_unit_ / nanos_per_day;
    if (year < 1680 || year >= 2260) {
      return fmt::format("the time {} falls in the year {:.10g}, outside 1680 to 2259: check {}", text,
                         std::floor(year), options_.spelt("time_unit"));
    }
    return fmt::format("the time {} is not a plain count since 1970, to the nanosecond", text);
  }
  if (any_date(cell))
    return fmt::format("the date {} is not in the order in force; see {}", text, options_.spelt("date_order"));
  return fmt::format("the time {} is not a date and time such as 2024-01-15T08:00:00Z, in the years 1680 to 2259",
                     text);
}

std::string RowTime::explain() {
  Zone::Instants instants;
  resolve(instants);
  if (date_in_parts_ && !join_date()) return "the year, month and day are no date in the years 1680 to 2259";
  if (!is_epoch_ && !clock_.offset) {
    std::string written = time_text(local());
    written.pop_back();
    if (!zone_) return fmt::format("the time {} states no zone: give one with {}", written, options_.spelt("timezone"));
    if (instants.repeat_after < 0) {
      return fmt::format(
          "the time {} does not exist in {}, whose clocks skipped it. If the logger keeps a fixed offset, give that "
          "with {}",
          written, zone_->name(), options_.spelt("timezone"));
    }
  }
  if (!all_time.contains(instants.first)) return "the time is outside the years 1680 to 2259";
  return fmt::format("the time would be {} in the unit of the other rows; if that is right, give the unit with {}",
                     time_text(instants.first), options_.spelt("time_unit"));
}

Nanos RepeatedHours::choose(const SeriesName& series, Zone::Instants instants, bool newest_first) {
  const auto [entry, is_new] = passages_.try_emplace(series);
  if (is_new) bytes_ += sizeof(*entry) + series.serial.size() + series.channel.size();
  Passage& passage = entry->second;
  if (passage.last <= instants.first - instants.repeat_after ||
      passage.last >= instants.first + instants.repeat_after) {
    passage = {};
  }
  if (passage.rows > 0) {
    // The same time again is the second pass of hourly readings; among finer ones, it is a repeated row.
    const bool back = newest_first ? instants.first > passage.last : instants.first < passage.last;
    passage.stepped_back = passage.stepped_back || back || (instants.first == passage.last && passage.rows == 1);
  }
  passage.last = instants.first;
  ++passage.rows;
  return instants.first + (passage.stepped_back != newest_first ? instants.repeat_after : 0);
}

}  // namespace dendro
