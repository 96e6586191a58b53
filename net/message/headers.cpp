#include "net/message/headers.h"

#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <chrono>

namespace dendro {
namespace {

// Takes what precedes the first `separator` off the front of `text`, with the separator.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return trimmed(taken);
}

// The weight that the most specific matching range of an Accept header gives to a media type.
double weight_of(std::string_view accept, std::string_view type) {
  double weight = 0;
  int best_match = 0;
  while (!accept.empty()) {
    std::string_view item = take_until(accept, ',');
    const std::string_view range = take_until(item, ';');
    int match = range == "*/*" || range == "*" ? 1 : 0;
    if (match == 0 && range.ends_with("/*") && starts_ignoring_case(type, range.substr(0, range.size() - 1))) match = 2;
    if (equals_ignoring_case(range, type)) match = 3;
    if (match <= best_match) continue;
    best_match = match;
    weight = 1;
    while (!item.empty()) {
      const std::string_view parameter = take_until(item, ';');
      if (starts_ignoring_case(parameter, "q=")) std::from_chars(parameter.begin() + 2, parameter.end(), weight);
    }
  }
  return weight;
}

}  // namespace

void Headers::add(std::string_view name, std::string_view value) {
  places_.push_back({static_cast<std::uint32_t>(text_.size()), static_cast<std::uint32_t>(name.size()),
                     static_cast<std::uint32_t>(value.size())});
  text_.append(name).append(value);
}

void Headers::clear() {
  text_.clear();
  places_.clear();
}

Headers::Field Headers::operator[](std::size_t index) const {
  const Place& place = places_[index];
  const char* name = text_.data() + place.offset;
  return {{name, place.name_size}, {name + place.name_size, place.value_size}};
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  for (std::size_t index = 0; index < size(); ++index) {
    if (const Field field = (*this)[index]; equals_ignoring_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

void append_header(std::string& out, std::string_view name, std::string_view value) {
  const auto start = static_cast<std::ptrdiff_t>(out.size());
  out.append(name).append(": ").append(value);
  std::replace_if(
      out.begin() + start, out.end(), [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7F; },
      ' ');
  out.append("\r\n");
}

std::string_view media_type(std::string_view content_type) { return take_until(content_type, ';'); }

std::optional<std::size_t> negotiate(std::optional<std::string_view> accept, std::span<const std::string_view> offers) {
  std::optional<std::size_t> best;
  double best_weight = 0;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const double weight = accept && !accept->empty() ? weight_of(*accept, media_type(offers[index])) : 1;
    if (weight > best_weight) {
      best = index;
      best_weight = weight;
    }
  }
  return best;
}

// Written by hand because every read of an object needs one, and strftime takes a lock.
std::string_view http_date(std::int64_t time) {
  using namespace std::chrono;
  thread_local std::string text = "Www, DD Mmm YYYY hh:mm:ss GMT";
  const auto put_digits = [](std::size_t at, std::int64_t number) {
    put_two_digits(&text[at], static_cast<unsigned>(number));
  };
  const sys_seconds instant(floor<seconds>(nanoseconds(time)));
  const sys_days day = floor<days>(instant);
  const year_month_day date(day);
  const hh_mm_ss clock(instant - day);
  std::string_view("SunMonTueWedThuFriSat").copy(text.data(), 3, 3 * weekday(day).c_encoding());
  put_digits(5, unsigned{date.day()});
  std::string_view("JanFebMarAprMayJunJulAugSepOctNovDec").copy(&text[8], 3, 3 * (unsigned{date.month()} - 1));
  put_digits(12, int{date.year()} / 100);
  put_digits(14, int{date.year()} % 100);
  put_digits(17, clock.hours().count());
  put_digits(20, clock.minutes().count());
  put_digits(23, clock.seconds().count());
  return text;
}

}  // namespace dendro
