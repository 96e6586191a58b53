#include "formats/text/time_text.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

namespace chrono = std::chrono;

struct DatePart {
  unsigned number = 0;
  std::ptrdiff_t digits = 0;  // None for a month's name.
};

class Scanner {
 public:
  Scanner(const char* next, const char* end) : next_(next), end_(end) {}
  const char* next() const { return next_; }
  char peek() const { return next_ != end_ ? *next_ : '\0'; }
  bool skip(char letter) {
    if (next_ == end_ || *next_ != letter) return false;
    ++next_;
    return true;
  }
  void skip_blanks() {
    while (skip(' ')) continue;
  }
  bool skip_word(std::string_view word) {
    if (!starts_ignoring_case({next_, end_}, word)) return false;
    next_ += word.size();
    return true;
  }
  DatePart digits() {
    std::uint64_t number = 0;
    const char* first = std::exchange(next_, take_digits(next_, end_, number));
    return {static_cast<unsigned>(number), next_ - first};
  }
  // One or two digits, or else 99, which fits no field of a clock.
  unsigned small_number(std::ptrdiff_t digits_min) {
    const DatePart field = digits();
    return field.digits >= digits_min && field.digits <= 2 ? field.number : 99;
  }
  // Digits, or a month's name. Zero if neither.
  DatePart date_field() {
    static constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                             "may",       "june",     "july",     "august",
                                                             "september", "october",  "november", "december"};
    if (is_digit(peek())) return digits();
    for (unsigned month = 0; month < months.size(); ++month) {
      if (skip_word(months[month]) || (month == 8 && skip_word("sept")) || skip_word(months[month].substr(0, 3)))
        return {month + 1, 0};
    }
    return {};
  }

 private:
  const char* next_;
  const char* end_;
};

bool make_day(DatePart year, DatePart month, DatePart day_of_month, std::int32_t& day) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day_of_month.digits < 1 ||
      day_of_month.digits > 2) {
    return false;
  }
  const auto found = year.digits == 4 && year.number < 100
                         ? std::nullopt
                         : day_of_date(year.number, month.number, day_of_month.number);
  day = found.value_or(day);
  return found.has_value();
}

// Requires that many bytes. Above 9999 if they are not all digits.
unsigned fixed_digits(const char* next, std::ptrdiff_t count) {
  std::uint64_t number = 0;
  return take_digits(next, next + count, number) == next + count ? static_cast<unsigned>(number) : 10'000;
}

// Prints `part` of `unit`, a power of 1000, in groups of three digits, up to the last that is not zero.
char* print_fraction(char* out, std::uint32_t part, std::uint32_t unit) {
  if (part == 0) return out;
  *out++ = '.';
  for (part *= nanos_per_second / unit; part != 0; part = part % 1'000'000 * 1000) {
    *out = static_cast<char>('0' + part / 100'000'000);
    out = put_two_digits(out + 1, part / 1'000'000 % 100);
  }
  return out;
}

}  // namespace

const char* parse_date(const char* next, const char* end, DateOrder order, std::int32_t& day) {
  Scanner in(next, end);
  const DatePart first = in.date_field();
  const char joiner = in.peek();
  if ((joiner != '-' && joiner != '/' && joiner != '.' && joiner != ' ') || !in.skip(joiner)) return nullptr;
  if (joiner == ' ') in.skip_blanks();
  const DatePart second = in.date_field();
  if (joiner == ' ' && first.digits == 0) in.skip(',');
  if (!in.skip(joiner) || (joiner == ' ' && first.digits > 0 && second.digits > 0)) return nullptr;
  if (joiner == ' ') in.skip_blanks();
  const DatePart third = in.digits();

  const bool is_same_either_way = first.number == second.number && third.digits == 4;
  if (order == DateOrder::unknown && is_same_either_way) order = DateOrder::dmy;
  if (first.digits == 4) order = DateOrder::ymd;
  if (first.digits == 0) order = DateOrder::mdy;
  if (first.digits != 4 && second.digits == 0 && (order != DateOrder::ymd || third.digits == 4)) order = DateOrder::dmy;
  const bool valid = (order == DateOrder::ymd && make_day(first, second, third, day)) ||
                     (order == DateOrder::dmy && make_day(third, second, first, day)) ||
                     (order == DateOrder::mdy && make_day(third, first, second, day));
  return valid ? in.next() : nullptr;
}

std::optional<std::int32_t> day_of_date(unsigned year, unsigned month, unsigned day) {
  if (year > 9999 || month > 12 || day > 31) return std::nullopt;
  if (year < 100) year += year < 69 ? 2000 : 1900;  // As POSIX has it.
  const chrono::year_month_day date{chrono::year{static_cast<int>(year)}, chrono::month{month}, chrono::day{day}};
  if (!date.ok()) return std::nullopt;
  const auto days = static_cast<std::int32_t>(chrono::sys_days{date}.time_since_epoch().count());
  return days >= day_of(all_time.from) && days < day_of(all_time.to) ? std::optional(days) : std::nullopt;
}

const char* parse_compact_clock(const char* next, const char* end, bool unpadded, Clock& clock) {
  Scanner in(next, end);
  const DatePart first = in.digits();
  unsigned packed = first.digits == 6 ? first.number : first.number * 100;  // As hhmmss.
  if (first.digits >= 1 && first.digits <= 2 && in.skip('.')) {
    packed = first.number * 10'000 + in.small_number(2) * 100;
    if (!in.skip('.')) return nullptr;
    packed += in.small_number(2);
  } else if (first.digits != 4 && first.digits != 6 && !(unpadded && first.digits >= 1 && first.digits <= 3)) {
    return nullptr;
  }
  if (packed > 240'000 || packed / 100 % 100 > 59 || packed % 100 > 59) return nullptr;
  clock.since_midnight = (packed / 10'000 * 3600 + packed / 100 % 100 * 60 + packed % 100) * nanos_per_second;
  return in.next();
}

const char* parse_compact_date(const char* next, const char* end, std::int32_t& day, Clock& clock) {
  if (end - next < 8) return nullptr;
  const unsigned year = fixed_digits(next, 4);
  const auto date = day_of_date(year, fixed_digits(next + 4, 2), fixed_digits(next + 6, 2));
  if (year < 1950 || year > 2049 || !date) return nullptr;
  day = *date;
  next += 8;
  if (next == end) return next;
  if (end - next == 2) {
    clock.since_midnight = std::min(fixed_digits(next, 2), 24U) * nanos_per_hour;
    return clock.since_midnight < nanos_per_day ? end : nullptr;
  }
  if (*next == 'T' || *next == ' ' || *next == '_' || *next == ':' || *next == '-') ++next;
  if (const char* after = parse_clock(next, end, false, clock)) return after;
  next = parse_compact_clock(next, end, false, clock);
  std::int32_t offset = 0;
  const char* after_offset = next != nullptr ? parse_offset(next, end, offset) : nullptr;
  if (after_offset == nullptr) return next;
  clock.offset = offset;
  return after_offset;
}

const char* parse_fraction(const char* next, const char* end, Nanos unit, Nanos& fraction) {
  fraction = 0;
  for (; next != end && is_digit(*next); ++next) {
    unit = unit % 10 == 0 ? unit / 10 : 0;
    if (unit == 0 && *next != '0') return nullptr;
    fraction += (*next - '0') * unit;
  }
  return next;
}

const char* parse_offset(const char* next, const char* end, std::int32_t& offset) {
  Scanner in(next, end);
  offset = 0;
  if (in.skip('Z') || in.skip('z')) return in.next();
  const bool named = in.peek() >= 'A' && (in.skip_word("UTC") || in.skip_word("GMT"));
  const bool west = in.skip('-');
  if (!west && !in.skip('+')) return named ? in.next() : nullptr;
  const DatePart first = in.digits();
  unsigned hours = first.number;
  unsigned minutes = 0;
  unsigned seconds = 0;
  if (first.digits == 4) {
    hours = first.number / 100;
    minutes = first.number % 100;
  } else if (in.skip(':')) {
    minutes = in.small_number(2);
    if (in.skip(':')) seconds = in.small_number(2);  // As the local mean times before the zones had.
  }
  if (first.digits == 0 || first.digits == 3 || first.digits > 4 || hours > 23 || std::max(minutes, seconds) > 59)
    return nullptr;
  offset = static_cast<std::int32_t>(hours * 3600 + minutes * 60 + seconds) * (west ? -1 : 1);
  return in.next();
}

const char* parse_clock(const char* next, const char* end, bool comma_is_decimal, Clock& clock) {
  Scanner in(next, end);
  unsigned hour = in.small_number(1);
  if (!in.skip(':')) return nullptr;
  const unsigned minute = in.small_number(2);
  unsigned second = 0;
  Nanos fraction = 0;
  if (in.skip(':')) {
    second = in.small_number(2);
    if (in.skip('.') || (comma_is_decimal && in.skip(','))) {
      const char* after = parse_fraction(in.next(), end, nanos_per_second, fraction);
      if (after == nullptr) return nullptr;
      in = {after, end};
    }
  }

  const char* stop = in.next();
  in.skip_blanks();
  if (const char half = static_cast<char>(in.peek() | 0x20); half == 'a' || half == 'p') {
    in.skip(in.peek());
    if (!in.skip_word("m")) in.skip_word(".m.");
    if (hour < 1 || hour > 12) return nullptr;
    hour = hour % 12 + (half == 'p' ? 12 : 0);
    stop = in.next();
    in.skip_blanks();
  }
  clock.since_midnight = (hour * 3600 + minute * 60 + second) * nanos_per_second + fraction;
  if (minute > 59 || second > 59 || clock.since_midnight > nanos_per_day) return nullptr;
  std::int32_t offset = 0;
  const char* after_offset = parse_offset(in.next(), end, offset);
  if (after_offset == nullptr) return stop;
  clock.offset = offset;
  return after_offset;
}

const char* parse_clock_after_date(const char* next, const char* end, bool comma_is_decimal, Clock& clock) {
  Scanner in(next, end);
  if (!in.skip('T') && !in.skip('t') && !in.skip('_')) {
    if (comma_is_decimal) in.skip(',');
    in.skip_blanks();
    if (in.next() == next || !is_digit(in.peek())) return next;
  }
  return parse_clock(in.next(), end, comma_is_decimal, clock);
}

std::optional<Nanos> epoch_unit_named(std::string_view name) {
  const auto* found = std::ranges::find(epoch_units, name, &TimeUnit::name);
  return found != epoch_units.end() ? std::optional(found->length) : std::nullopt;
}

std::optional<Nanos> whole_duration(std::string_view text) {
  static constexpr std::array<TimeUnit, 4> long_units{
      {{"m", 60 * nanos_per_second}, {"h", nanos_per_hour}, {"d", nanos_per_day}, {"w", 7 * nanos_per_day}}};
  const std::string_view count = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string_view name = text.substr(count.size());
  const auto* found = std::ranges::find(long_units, name, &TimeUnit::name);
  const auto unit = found != long_units.end() ? found->length : epoch_unit_named(name);
  Nanos length = 0;
  if (!unit || parse_count(count.begin(), count.end(), *unit, '.', length) != count.end()) return std::nullopt;
  return length > 0 ? std::optional(length) : std::nullopt;
}

std::optional<Nanos> whole_interval(std::string_view text, char decimal_mark) {
  Nanos length = 0;
  if (parse_count(text.begin(), text.end(), nanos_per_second, decimal_mark, length) != text.end()) return std::nullopt;
  return length > 0 && length <= 366 * nanos_per_day ? std::optional(length) : std::nullopt;
}

[[gnu::noinline]] void TimePrinter::enter_minute(Nanos time) {
  constexpr Nanos nanos_per_minute = 60 * nanos_per_second;
  const std::int32_t day = day_of(time);
  if (minute_ == TimeSpan() || day_of(minute_.from) != day) (date_text(day) + 'T').copy(lead_.data(), lead_.size());
  const Nanos start = floor_div(time, nanos_per_minute) * nanos_per_minute;
  minute_ = {start, start + nanos_per_minute};
  const auto minutes = static_cast<std::uint32_t>((start - span_of_day(day).from) / nanos_per_minute);
  *put_two_digits(&lead_[11], minutes / 60) = ':';
  put_two_digits(&lead_[14], minutes % 60);
}

char* TimePrinter::print(char* out, Nanos time) {
  if (epoch_unit_ != 0) return print_epoch(out, time);
  if (!minute_.contains(time)) enter_minute(time);
  const auto into_minute = static_cast<std::uint64_t>(time - minute_.from);
  std::memcpy(out, lead_.data(), lead_.size());
  out[lead_.size()] = ':';
  out = put_two_digits(out + lead_.size() + 1, static_cast<std::uint32_t>(into_minute / nanos_per_second));
  out = print_fraction(out, static_cast<std::uint32_t>(into_minute % nanos_per_second), nanos_per_second);
  *out = 'Z';
  return out + 1;
}

// Times that follow each other share all but their last digits.
char* TimePrinter::print_epoch(char* out, Nanos time) {
  constexpr std::uint32_t last_six = 1'000'000;
  if (time < 0) *out++ = '-';
  const Nanos size = std::abs(time);
  const auto count = static_cast<std::uint64_t>(size / epoch_unit_);
  const auto fraction = static_cast<std::uint32_t>(size % epoch_unit_);
  if (count < last_six) {
    out = std::to_chars(out, out + 6, count).ptr;
  } else {
    if (std::exchange(millions_, count / last_six) != count / last_six) {
      lead_size_ = std::to_chars(lead_.begin(), lead_.end(), millions_).ptr - lead_.data();
    }
    std::memcpy(out, lead_.data(), lead_.size());
    const auto rest = static_cast<std::uint32_t>(count % last_six);
    out = put_two_digits(out + lead_size_, rest / 10'000);
    out = put_two_digits(put_two_digits(out, rest / 100 % 100), rest % 100);
  }
  return print_fraction(out, fraction, static_cast<std::uint32_t>(epoch_unit_));
}

std::string time_text(Nanos time) {
  std::array<char, TimePrinter::room> text{};
  return {text.data(), TimePrinter().print(text.data(), time)};
}

}  // namespace dendro
