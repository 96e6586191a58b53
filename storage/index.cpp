#include "storage/index.h"

#include <algorithm>
#include <limits>

#include "base/bytes.h"

namespace dendro {
namespace {

// In a place, a zero byte is followed by one of these.
constexpr char ends_term = '\x01';
constexpr char is_zero_byte = '\xff';

constexpr char negative = '-';
constexpr char not_negative = '=';
constexpr std::size_t digits_offset = 1 + sizeof(std::uint16_t);

// Reverses the order of all that follows the sign.
void invert_magnitude(std::string& term) {
  std::transform(term.begin() + 1, term.end(), term.begin() + 1, [](char byte) { return static_cast<char>(~byte); });
}

}  // namespace

std::string index_place(std::string_view term, std::string_view name) {
  std::string place;
  place.reserve(term.size() + 2 + name.size());
  for (const char byte : term) {
    place.push_back(byte);
    if (byte == '\0') place.push_back(is_zero_byte);
  }
  place.push_back('\0');
  place.push_back(ends_term);
  return place.append(name);
}

std::string index_place_after(std::string_view term) { return after_prefix(index_place(term)); }

Result<TermAndName> split_index_place(std::string_view place) {
  std::string term;
  for (std::size_t zero = 0; (zero = place.find('\0')) != std::string_view::npos && zero + 1 < place.size();) {
    const bool last = place[zero + 1] == ends_term;
    term.append(place.substr(0, last ? zero : zero + 1));
    place.remove_prefix(zero + 2);
    if (last) return TermAndName{std::move(term), place};
  }
  return error(Errc::corrupt, "an entry of an index is malformed");
}

std::optional<std::string> integer_term(std::string_view decimal) {
  const bool minus = decimal.starts_with('-');
  if (minus || decimal.starts_with('+')) decimal.remove_prefix(1);
  if (decimal.empty() || decimal.size() > std::numeric_limits<std::uint16_t>::max() ||
      decimal.find_first_not_of("0123456789") != std::string_view::npos) {
    return std::nullopt;
  }
  decimal.remove_prefix(std::min(decimal.find_first_not_of('0'), decimal.size() - 1));
  std::string term(1, minus && decimal != "0" ? negative : not_negative);
  append_big_endian(term, static_cast<std::uint16_t>(decimal.size()));
  term.append(decimal);
  if (term.front() == negative) invert_magnitude(term);
  return term;
}

std::string decimal_of_term(std::string_view term) {
  if (term.size() <= digits_offset) return {};
  if (term.front() != negative) return std::string(term.substr(digits_offset));
  std::string decimal(term);
  invert_magnitude(decimal);
  return decimal.erase(1, digits_offset - 1);
}

}  // namespace dendro
