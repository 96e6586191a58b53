#include "formats/input/cell_shapes.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "formats/input/table/units.h"

namespace dendro {

std::optional<WrittenTime> whole_date(std::string_view cell, DateOrder order) {
  WrittenTime written;
  const char* after_date = parse_date(cell.begin(), cell.end(), order, written.day);
  if (after_date == nullptr || parse_clock_after_date(after_date, cell.end(), true, written.clock) != cell.end()) {
    return std::nullopt;
  }
  written.has_clock = after_date != cell.end();
  return written;
}

std::optional<WrittenTime> any_date(std::string_view cell) {
  if (cell.size() < 6) return std::nullopt;
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy, DateOrder::ymd}) {
    if (const auto written = whole_date(cell, order)) return written;
  }
  return std::nullopt;
}

bool is_half_day(std::string_view cell) { return cell.size() <= 4 && named_one_of(cell, {"am", "pm"}); }

bool is_compact_date(std::string_view cell) {
  WrittenTime written;
  return !cell.empty() && parse_compact_date(cell.begin(), cell.end(), written.day, written.clock) == cell.end();
}

std::optional<Clock> whole_clock(std::string_view cell) {
  Clock clock;
  if (cell.empty() || parse_clock(cell.begin(), cell.end(), true, clock) != cell.end()) return std::nullopt;
  return clock;
}

std::optional<TimeUnit> plausible_epoch_unit(std::string_view cell) {
  const std::string_view whole = cell.substr(0, cell.find_first_of(".,"));
  if (whole.size() < 9) return std::nullopt;
  for (const TimeUnit& unit : epoch_units) {
    Nanos time = 0;
    if (parse_count(whole.begin(), whole.end(), unit.length, '.', time) == whole.end() &&
        plausible_epochs.contains(time) && (whole == cell || is_number(cell))) {
      return unit;
    }
  }
  return std::nullopt;
}

std::optional<double> formatted_value(std::string_view cell, char decimal_mark, bool mark_is_sure) {
  constexpr std::string_view minus = "\u2212";
  const std::size_t sign = cell.starts_with(minus) ? minus.size() : cell.starts_with('-') ? 1 : 0;
  cell.remove_prefix(sign);
  if (cell.empty() || !is_digit(cell[0])) return std::nullopt;
  const std::size_t first = std::min(cell.find_first_not_of("0123456789"), cell.size());
  std::string plain = std::string(sign > 0 ? "-" : "").append(cell.substr(0, first));
  std::string_view rest = cell.substr(first);
  for (const std::string_view gap : {decimal_mark == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f"}) {
    if (!rest.starts_with(gap)) continue;
    std::size_t groups = 0;
    for (; rest.starts_with(gap) && rest.size() >= gap.size() + 3; ++groups, rest.remove_prefix(gap.size() + 3)) {
      plain += rest.substr(gap.size(), 3);
    }
    // Without a decimal part, "1,250" may be one and a quarter, and "10.100.200.250" an address.
    const bool doubtful =
        rest.empty() && (mark_is_sure ? gap == "." && groups == 3 : gap == "." || (gap == "," && groups == 1));
    if (doubtful || first > 3 || cell[0] == '0' || (!rest.empty() && rest[0] != decimal_mark) ||
        !std::all_of(plain.begin() + 1, plain.end(), is_digit)) {
      return std::nullopt;
    }
  }
  return whole_value(plain.append(rest), decimal_mark);
}

bool is_number(std::string_view cell) {
  return whole_value(cell, '.') || whole_value(cell, ',') || formatted_value(cell, '.') || formatted_value(cell, ',');
}

std::optional<bool> truth_named(std::string_view cell) {
  const auto among = [cell](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [cell](std::string_view word) { return equals_ignoring_case(cell, word); });
  };
  if (among({"true", "on", "yes"})) return true;
  return among({"false", "off", "no"}) ? std::optional(false) : std::nullopt;
}

std::string_view unit_after_number(std::string_view cell) {
  const std::size_t end = cell.find_first_not_of("+-0123456789.,");
  if (end == 0 || end == std::string_view::npos || !is_number(cell.substr(0, end))) return {};
  const std::string_view rest = trimmed(cell.substr(end));
  // "12A" and "5m" may well be names.
  const bool is_doubtful = rest.size() == 1 && rest != "%" && cell[end] != ' ' && parse_unsigned(cell.substr(0, end));
  return is_doubtful || rest.starts_with('[') ? std::string_view() : unit_in_cell(rest);
}

std::optional<double> cell_value(std::string_view cell, char decimal_mark, std::string_view unit, bool mark_is_sure) {
  if (const auto number = whole_value(cell, decimal_mark)) return number;
  if (const auto truth = truth_named(cell)) return *truth ? 1 : 0;
  if (cell.ends_with(unit)) cell = trimmed(cell.substr(0, cell.size() - unit.size()));
  const auto number = whole_value(cell, decimal_mark);
  return number ? number : formatted_value(cell, decimal_mark, mark_is_sure);
}

bool looks_like_time(std::string_view cell) { return any_date(cell) || plausible_epoch_unit(cell); }

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char before = ' ';
  for (const unsigned char letter : name) {
    const auto is_part = [](unsigned char each) { return each >= 0x80 || std::isalnum(each) != 0; };
    const bool begins = !is_part(before) || (std::islower(before) != 0 && std::isupper(letter) != 0) ||
                        (std::isdigit(before) != 0) != (std::isdigit(letter) != 0);
    if (is_part(letter) && begins) words.emplace_back();
    if (is_part(letter)) words.back() += static_cast<char>(std::tolower(letter));
    before = letter;
  }
  return words;
}

bool named_one_of(std::string_view name, std::initializer_list<std::string_view> keys) {
  std::string key = lower_case(name);
  std::erase_if(key, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; });
  return std::ranges::find(keys, key) != keys.end();
}

bool names_position(std::string_view name) {
  const auto tells_it = [](const std::string& word) {
    return named_one_of(word, {"gps", "lat", "latit", "latitude", "lon", "long", "longit", "longitude"});
  };
  return std::ranges::any_of(words_of(name), tells_it);
}

int names_time(std::string_view name) {
  if (named_one_of(name, {"time", "timestamp", "datetime", "ts", "epoch", "date", "createdat", "xvalue"})) return 2;
  const std::string lower = lower_case(name);
  const auto holds = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  const std::initializer_list<std::string_view> words{"time", "date",  "epoch", "utc",
                                                      "zeit", "datum", "fecha", "created"};
  return std::ranges::any_of(words, holds) ? 1 : 0;
}

}  // namespace dendro
