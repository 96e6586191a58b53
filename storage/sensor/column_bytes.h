// The bytes inside a chunk's columns.
#pragma once

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace dendro {

// Working memory that starts uninitialised, and stays off the heap for the few readings of a live write.
template <class T>
class Scratch : public boost::container::small_vector<T, 16> {
 public:
  explicit Scratch(std::size_t size) : boost::container::small_vector<T, 16>(size, boost::container::default_init) {}
  operator std::span<T>() { return {this->data(), this->size()}; }
  operator std::span<const T>() const { return {this->data(), this->size()}; }
};

// Maps 0, -1, 1, -2 and so on, in two's complement, to 0, 1, 2, 3.
constexpr std::uint64_t zigzag(std::uint64_t value) { return (value << 1U) ^ (0 - (value >> 63U)); }
constexpr std::uint64_t unzigzag(std::uint64_t value) { return (value >> 1U) ^ (0 - (value & 1U)); }

// LEB128.
inline void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out.push_back(static_cast<char>(value | 0x80U));
  out.push_back(static_cast<char>(value));
}

// A read past the end, or an unmet requirement, fails the reader for good. Every later read gives zero or empty.
class ColumnReader {
 public:
  explicit ColumnReader(std::string_view column) : rest_(column) {}

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const std::uint64_t byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= (byte & 0x7fU) << shift;
      if (byte < 0x80) return value;
    }
    require(false);
    return 0;
  }
  std::uint64_t varint_up_to(std::uint64_t max) {
    const std::uint64_t value = varint();
    return require(value <= max) ? value : 0;
  }
  std::string_view bytes(std::uint64_t size) {
    if (!require(size <= rest_.size())) return {};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  // False if this or any earlier requirement was not met.
  bool require(bool condition) {
    if (!condition) {
      failed_ = true;
      rest_ = {};
    }
    return !failed_;
  }
  bool finished() const { return !failed_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool failed_ = false;
};

}  // namespace dendro
