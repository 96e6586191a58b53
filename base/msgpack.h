// Strict, bounded msgpack. A struct that lists its members with DENDRO_FIELDS is an array of exactly those; strings
// are `bin`; a double is its IEEE bits as an integer; an empty optional is nil; a map is an array of pairs.
#pragma once

#include <boost/container/small_vector.hpp>

#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "base/result.h"

#define DENDRO_FIELDS(...)                        \
  auto fields() { return std::tie(__VA_ARGS__); } \
  auto fields() const { return std::tie(__VA_ARGS__); }

namespace dendro {

// Appends to a string that it does not own.
class MsgpackWriter {
 public:
  explicit MsgpackWriter(std::string& out) : out_(out) {}
  void array(std::size_t size);
  void unsigned_integer(std::uint64_t value);
  void signed_integer(std::int64_t value);
  void bytes(std::string_view value);
  void nil();

 private:
  std::string& out_;
};

// Reads one value, item by item. A wrong item fails the reader for good, and every later read gives zero or empty.
// Memory follows the input's real size, never a length that it claims. Views point into the input.
class MsgpackReader {
 public:
  explicit MsgpackReader(std::string_view input);
  std::size_t array() { return take(Type::array).size; }
  std::uint64_t unsigned_integer() { return take(Type::positive).number; }
  std::int64_t signed_integer();
  std::string_view bytes() {
    const Item item = take(Type::bytes);
    return {input_.data() + item.number, item.size};
  }
  // Consumes the next item only if it is nil.
  bool nil();
  void require(bool condition) { failed_ = failed_ || !condition; }
  bool failed() const { return failed_; }
  // True if the input was one well-formed value and all of it has been read.
  bool finished() const { return !failed_ && next_ == items_.size(); }

 private:
  enum class Type : std::uint8_t { nil, positive, negative, bytes, array };
  struct Item {
    std::uint64_t number;  // For bytes, their offset in the input.
    std::uint32_t size;
    Type type;
  };
  class Collector;
  bool next_is(Type type) const { return !failed_ && next_ < items_.size() && items_[next_].type == type; }
  Item take(Type type) {
    require(next_is(type));
    return failed_ ? Item{0, 0, type} : items_[next_++];
  }

  std::string_view input_;
  boost::container::small_vector<Item, 32> items_;
  std::size_t next_ = 0;
  bool failed_ = false;
};

namespace msgpack_detail {
template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, std::string_view>;
template <class T>
concept Record = requires(T& value) {
  value.fields();
};
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept Pair = requires {
  typename T::first_type;
};
template <class T>
concept Map = requires {
  typename T::mapped_type;
};
// A class with its own invariant is stored as its bytes() and checked by its from_bytes().
template <class T>
concept Opaque = requires(std::string_view bytes) {
  T::from_bytes(bytes);
};
}  // namespace msgpack_detail

template <class T>
void write_value(MsgpackWriter& out, const T& value) {
  using namespace msgpack_detail;
  if constexpr (std::is_enum_v<T>) {
    write_value(out, static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::unsigned_integral<T>) {
    out.unsigned_integer(value);
  } else if constexpr (std::signed_integral<T>) {
    out.signed_integer(value);
  } else if constexpr (std::same_as<T, double>) {
    out.unsigned_integer(std::bit_cast<std::uint64_t>(value));
  } else if constexpr (Text<T>) {
    out.bytes(value);
  } else if constexpr (Opaque<T>) {
    out.bytes(value.bytes());
  } else if constexpr (Record<T>) {
    out.array(std::tuple_size_v<decltype(value.fields())>);
    std::apply([&](const auto&... field) { (write_value(out, field), ...); }, value.fields());
  } else if constexpr (Optional<T>) {
    value ? write_value(out, *value) : out.nil();
  } else if constexpr (Pair<T>) {
    out.array(2);
    write_value(out, value.first);
    write_value(out, value.second);
  } else {
    out.array(value.size());
    for (const auto& element : value) write_value(out, element);
  }
}

template <class T>
void read_value(MsgpackReader& in, T& value) {
  using namespace msgpack_detail;
  if constexpr (std::is_enum_v<T>) {
    std::underlying_type_t<T> number{};
    read_value(in, number);
    value = static_cast<T>(number);
  } else if constexpr (std::unsigned_integral<T>) {
    const std::uint64_t number = in.unsigned_integer();
    value = static_cast<T>(number);
    in.require(static_cast<std::uint64_t>(value) == number);
  } else if constexpr (std::signed_integral<T>) {
    const std::int64_t number = in.signed_integer();
    value = static_cast<T>(number);
    in.require(value == number);
  } else if constexpr (std::same_as<T, double>) {
    value = std::bit_cast<double>(in.unsigned_integer());
  } else if constexpr (Text<T>) {
    value = in.bytes();
  } else if constexpr (Opaque<T>) {
    auto parsed = T::from_bytes(in.bytes());
    in.require(static_cast<bool>(parsed));
    if (parsed) value = std::move(*parsed);
  } else if constexpr (Record<T>) {
    in.require(in.array() == std::tuple_size_v<decltype(value.fields())>);
    std::apply([&](auto&... field) { (read_value(in, field), ...); }, value.fields());
  } else if constexpr (Optional<T>) {
    if (!in.nil()) read_value(in, value.emplace());
  } else if constexpr (Pair<T>) {
    in.require(in.array() == 2);
    read_value(in, value.first);
    read_value(in, value.second);
  } else if constexpr (Map<T>) {
    for (std::size_t left = in.array(); left > 0 && !in.failed(); --left) {
      std::pair<typename T::key_type, typename T::mapped_type> entry;
      read_value(in, entry);
      in.require(value.insert(std::move(entry)).second);
    }
  } else {
    for (std::size_t left = in.array(); left > 0 && !in.failed(); --left) read_value(in, value.emplace_back());
  }
}

template <class T>
void encode_to(std::string& out, const T& value) {
  MsgpackWriter writer(out);
  write_value(writer, value);
}

template <class T>
std::string encode(const T& value) {
  std::string out;
  encode_to(out, value);
  return out;
}

// Any std::string_view in the result points into `bytes`. `what` names the thing in the error.
template <class T>
Result<T> decode(std::string_view bytes, const char* what) {
  MsgpackReader reader(bytes);
  T value{};
  read_value(reader, value);
  if (!reader.finished()) return error(Errc::corrupt, "malformed {}", what);
  return value;
}

}  // namespace dendro
