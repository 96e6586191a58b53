#include "http/formats/input/row_time.h"

#include <algorithm>

#include "http/formats/input/cell_shapes.h"

namespace dendro {
namespace {

bool read_count(std::string_view cell, Nanos unit, Nanos& length) {
  const char mark = cell.find(',') == std::string_view::npos ? '.' : ',';
  return !cell.empty() && parse_count(cell.begin(), cell.end(), unit, mark, length) == cell.end();
}

}  // namespace

RowTime::RowTime(const Layout& layout)
    : options_(layout.options),
      zone_(options_.zone),
      epoch_unit_(options_.epoch_unit),
      allowed_epochs_(layout.epoch_unit_inferred ? plausible_epochs : all_time) {
  allowed_epochs_.to = std::min(allowed_epochs_.to, options_.time_limit);
}

const char* RowTime::parse_written(const char* next, const char* end, bool comma_is_decimal) {
  const std::string_view text(next, end);
  const char* after = next + std::min(date_.size(), text.size());
  if (date_.empty() || !text.starts_with(date_) || (after != end && is_digit(*after))) {
    after = parse_date(next, end, options_.date_order, day_);
    date_.assign(next, after != nullptr ? after : next);
    if (after == nullptr) return nullptr;
  }
  return parse_clock_after_date(after, end, comma_is_decimal, clock_);
}

const char* RowTime::parse_plain_date(const char* next, const char* end, Nanos& time) {
  begin_row();
  Zone::Instants instants;
  next = parse_written(next, end, false);
  if (next == nullptr || !resolve_written(instants) || instants.repeat_after != 0) return nullptr;
  time = instants.first;
  return next;
}

bool RowTime::read(Role role, std::string_view cell) {
  if (role == Role::time) {
    is_epoch_ = epoch_unit_ != 0 && read_count(cell, epoch_unit_, epoch_);
    return is_epoch_ || (!cell.empty() && parse_written(cell.begin(), cell.end(), true) == cell.end());
  }
  if (role == Role::clock) return !cell.empty() && parse_clock(cell.begin(), cell.end(), true, clock_) == cell.end();
  return read_count(cell, role == Role::fraction ? nanos_per_second : 1'000'000, fraction_) && fraction_ >= 0 &&
         fraction_ < nanos_per_second;
}

bool RowTime::resolve_written(Zone::Instants& instants) {
  if (clock_.offset) {
    instants = {local() - *clock_.offset * nanos_per_second, 0};
  } else if (zone_) {
    instants = zone_->find(local());
  } else {
    return false;
  }
  return instants.repeat_after >= 0 && instants.first >= all_time.from &&
         instants.first + instants.repeat_after < options_.time_limit;
}

std::string RowTime::explain_cell(Role role, std::string_view cell) const {
  const std::string text = in_quotes(cell);
  if (role == Role::clock) return fmt::format("{} is not a time of day", text);
  if (role != Role::time) return fmt::format("{} is not a part of a second", text);
  if (cell.empty()) return "the time is empty";
  if (is_number(cell)) {
    if (epoch_unit_ == 0)
      return fmt::format("the time {} is a number: give its unit with {}", text, options_.spelt("time_unit"));
    return fmt::format(
        "the time {} is not a plain count of {} since 1970, to the nanosecond, in the years 1680 to 2259", text,
        std::ranges::find(epoch_units, epoch_unit_, &TimeUnit::length)->name);
  }
  if (any_date(cell))
    return fmt::format("the date {} is not in the order in force; see {}", text, options_.spelt("date_order"));
  return fmt::format("the time {} is not a date and time such as 2024-01-15T08:00:00Z, in the years 1680 to 2259",
                     text);
}

std::string RowTime::explain() {
  Zone::Instants instants;
  resolve(instants);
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
  if (instants.first + instants.repeat_after >= options_.time_limit) {
    return fmt::format("the time {} is more than a day in the future; {} accepts it", time_text(instants.first),
                       options_.spelt("allow_future"));
  }
  return fmt::format("the time would be {} in the unit of the other rows; if that is right, give the unit with {}",
                     time_text(instants.first), options_.spelt("time_unit"));
}

}  // namespace dendro
