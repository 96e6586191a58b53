// What a cell or a column's name looks like, before the file's notation is known.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "formats/text/time_text.h"

namespace dendro {

// The epochs of 1980 to 2099 are taken for times. No number is one of those in two units.
inline constexpr TimeSpan plausible_epochs{3652 * nanos_per_day, 47'482 * nanos_per_day};

struct WrittenTime {
  std::int32_t day = 0;
  bool has_clock = false;
  Clock clock;
};

// All of `cell` as a date in this order, with perhaps a time of day.
std::optional<WrittenTime> whole_date(std::string_view cell, DateOrder order);
// The same, in whichever order fits first.
std::optional<WrittenTime> any_date(std::string_view cell);
bool is_half_day(std::string_view cell);  // "AM" or "p.m."
bool is_compact_date(std::string_view cell);
std::optional<Clock> whole_clock(std::string_view cell);
// The unit in which `cell` is a plausible epoch.
std::optional<TimeUnit> plausible_epoch_unit(std::string_view cell);
// A number as a spreadsheet shows it: "1,250.5", "1 250,5", "1'250" or with a typographic minus. Empty for "1,250".
std::optional<double> formatted_value(std::string_view cell, char decimal_mark);
// With either decimal mark.
bool is_number(std::string_view cell);

// Whether a name is one of `keys`, once put in lower case and stripped of ASCII punctuation and spaces.
bool named_one_of(std::string_view name, std::initializer_list<std::string_view> keys);
// 2 for a name that means nothing but a time, 1 for one that holds such a word, else 0.
int names_time(std::string_view name);

}  // namespace dendro
