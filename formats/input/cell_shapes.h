// What a cell or a column's name looks like, before the file's notation is known.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
// A number as a spreadsheet shows it: "1,250.5", "1 250,5", "1'250" or with a typographic minus. Empty for "1,250",
// unless the mark is sure.
std::optional<double> formatted_value(std::string_view cell, char decimal_mark, bool mark_is_sure = false);
// With either decimal mark.
bool is_number(std::string_view cell);

// "true", "on" and "yes", or their opposites, in any case.
std::optional<bool> truth_named(std::string_view cell);
// The unit after a number, as in "12.5 °C". Empty if the cell is not of that form.
std::string_view unit_after_number(std::string_view cell);
// Any cell that stands for a value: a number, perhaps with `unit` after it, or a truth as 1 or 0.
std::optional<double> cell_value(std::string_view cell, char decimal_mark, std::string_view unit = {},
                                 bool mark_is_sure = false);
// A date or an epoch.
bool looks_like_time(std::string_view cell);

// A name's words in lower case: "wind", "dir" and "2" of "WindDir_2".
std::vector<std::string> words_of(std::string_view name);
// Whether a name is one of `keys`, once put in lower case and stripped of ASCII punctuation and spaces.
bool named_one_of(std::string_view name, std::initializer_list<std::string_view> keys);
// Under such a name, the N of "52.5 N" is no unit.
bool names_position(std::string_view name);
// 2 for a name that means nothing but a time, 1 for one that holds such a word, else 0.
int names_time(std::string_view name);

}  // namespace dendro
