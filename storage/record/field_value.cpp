#include "storage/record/field_value.h"

#include <bit>

#include "base/bytes.h"
#include "base/varint.h"

namespace dendro {
namespace {

constexpr char text_tag = 's';
constexpr char real_tag = 'r';
constexpr char collection_tag = 'c';
// An integer's tag lies as far above this as it has bytes, or for a negative one that far below the tag before it.
constexpr int zero_tag = 0x20;
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

}  // namespace

std::string text_value(std::string_view text) { return std::string(1, text_tag).append(text); }

std::string integer_value(std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  const int size = (static_cast<int>(std::bit_width(number < 0 ? ~bits : bits)) + 7) / 8;
  std::string value(1, static_cast<char>(number < 0 ? zero_tag - 1 - size : zero_tag + size));
  for (int byte = size - 1; byte >= 0; --byte) value += static_cast<char>(bits >> (8U * byte));
  return value;
}

std::string real_value(double number) {
  const auto bits = std::bit_cast<std::uint64_t>(number + 0.0);  // The two zeros are one.
  std::string value(1, real_tag);
  append_big_endian(value, (bits & sign_bit) != 0 ? ~bits : bits | sign_bit);
  return value;
}

std::string collection_value(const std::vector<std::string_view>& elements) {
  std::string value(1, collection_tag);
  for (const std::string_view element : elements) put_counted(value, element);
  return value;
}

std::optional<std::string_view> text_of(std::string_view value) {
  return value.starts_with(text_tag) ? std::optional(value.substr(1)) : std::nullopt;
}

std::optional<std::int64_t> integer_of(std::string_view value) {
  if (value.empty() || value.size() > 1 + sizeof(std::int64_t)) return std::nullopt;
  const int size = static_cast<int>(value.size()) - 1;
  const bool negative = value.front() == zero_tag - 1 - size;
  if (!negative && value.front() != zero_tag + size) return std::nullopt;
  std::uint64_t bits = negative ? ~std::uint64_t{0} : 0;
  for (const char byte : value.substr(1)) bits = bits << 8U | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(bits);
}

std::optional<double> real_of(std::string_view value) {
  if (value.size() != 1 + sizeof(double) || value.front() != real_tag) return std::nullopt;
  const auto bits = load_big_endian<std::uint64_t>(value, 1);
  return std::bit_cast<double>((bits & sign_bit) != 0 ? bits ^ sign_bit : ~bits);
}

std::optional<std::vector<std::string_view>> elements_of(std::string_view value) {
  if (!value.starts_with(collection_tag)) return std::nullopt;
  std::vector<std::string_view> elements;
  for (ByteReader in(value.substr(1)); !in.finished();) {
    if (!text_of(elements.emplace_back(in.counted()))) return std::nullopt;
  }
  return elements;
}

std::vector<std::string_view> terms_of(std::string_view value) {
  if (auto elements = elements_of(value)) return std::move(*elements);
  return std::vector<std::string_view>(value.empty() ? 0 : 1, value);
}

std::string index_name(FieldId field) {
  std::string name;
  append_big_endian(name, field);
  return name;
}

}  // namespace dendro
