// Strict, bounded msgpack. A struct that lists its members with DENDRO_FIELDS is an array of those; strings are `bin`;
// a double is its IEEE bits as an integer; an empty optional is nil; a map is an array of pairs.
//
// A struct gains a member by listing it last, as since<LEVEL>(member). Such members are left out at the end of the
// array while they have their default values, so the bytes stay those that older releases wrote and read. A reader
// refuses an array with members that it does not know, and so never writes a struct back without them.
#pragma once

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "base/level.h"
#include "base/limits.h"
#include "base/result.h"

#define DENDRO_FIELDS(...)                                    \
  auto fields() { return ::dendro::tie_fields(__VA_ARGS__); } \
  auto fields() const { return ::dendro::tie_fields(__VA_ARGS__); }

namespace dendro {

// A member that its struct gained at a later level. It must have `==`.
template <Level added_at, class T>
struct Added {
  static constexpr Level level = added_at;
  T& member;
};

template <Level added_at, class T>
Added<added_at, T> since(T& member) {
  return {member};
}

// References to the plain members, and the added ones by value.
template <class... Fields>
std::tuple<Fields...> tie_fields(Fields&&... fields) {
  return {std::forward<Fields>(fields)...};
}

// Appends to a string that it does not own.
class MsgpackWriter {
 public:
  explicit MsgpackWriter(std::string& out) : out_(out) {}
  void array(std::size_t size);
  void unsigned_integer(std::uint64_t value);
  void signed_integer(std::int64_t value);
  void bytes(std::string_view value);
  void nil();

  // The least level at which a node can read all that has been written.
  Level level() const { return level_; }
  void needs_level(Level level) { level_ = std::max(level_, level); }

 private:
  std::string& out_;
  Level level_ = first_level;
};

// Reads one value, item by item. A wrong item fails the reader for good, and every later read gives zero or empty.
// Memory follows the input's real size, never a length that it claims. Views point into the input.
class MsgpackReader {
 public:
  explicit MsgpackReader(std::string_view input, std::size_t items_max = limits::msgpack_items);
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
  // Fails the reader if a struct has more members than this release knows of.
  void require_known(bool condition) {
    met_unknown_ = met_unknown_ || (!failed_ && !condition);
    require(condition);
  }
  // Why the input was not read to its end. `what` names the thing.
  Error failure(const char* what) const;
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
  bool met_unknown_ = false;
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
template <class T>
inline constexpr bool is_added = false;
template <Level level, class T>
inline constexpr bool is_added<Added<level, T>> = true;

// How many members a struct had at first.
template <class... Fields>
constexpr std::size_t original_count(const std::tuple<Fields...>* /*fields*/) {
  constexpr std::array<bool, sizeof...(Fields)> added{is_added<Fields>...};
  static_assert(std::ranges::is_sorted(added), "members are added at the end");
  return std::ranges::count(added, false);
}
template <class T>
inline constexpr std::size_t original_members =
    original_count(static_cast<decltype(std::declval<const T&>().fields())*>(nullptr));
template <class T>
inline constexpr std::size_t all_members = std::tuple_size_v<decltype(std::declval<const T&>().fields())>;

// How many members to write: up to the last added one that differs from its default.
template <class T, std::size_t count = all_members<T>>
std::size_t members_in_use(const T& value) {
  if constexpr (count == original_members<T>) {
    return count;
  } else {
    static const T defaults{};
    const bool unused = std::get<count - 1>(value.fields()).member == std::get<count - 1>(defaults.fields()).member;
    return unused ? members_in_use<T, count - 1>(value) : count;
  }
}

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
    const std::size_t count = members_in_use(value);
    out.array(count);
    std::size_t index = 0;
    std::apply([&](const auto&... field) { ((index++ < count ? write_value(out, field) : void()), ...); },
               value.fields());
  } else if constexpr (is_added<T>) {
    out.needs_level(T::level);
    write_value(out, value.member);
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
    const std::size_t count = in.array();
    in.require(count >= original_members<T>);
    std::size_t index = 0;
    std::apply([&](auto&&... field) { ((index++ < count ? read_value(in, field) : void()), ...); }, value.fields());
    in.require_known(count <= all_members<T>);
  } else if constexpr (is_added<T>) {
    value.member = {};  // A container's default may have items.
    read_value(in, value.member);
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

// The least level at which a node can decode `value`.
template <class T>
Level level_needed(const T& value) {
  std::string unused;
  MsgpackWriter writer(unused);
  write_value(writer, value);
  return writer.level();
}

// Any std::string_view in the result points into `bytes`. `what` names the thing in the error.
template <class T>
Result<T> decode(std::string_view bytes, const char* what, std::size_t items_max = limits::msgpack_items) {
  MsgpackReader reader(bytes, items_max);
  T value{};
  read_value(reader, value);
  if (!reader.finished()) return reader.failure(what);
  return value;
}

}  // namespace dendro
