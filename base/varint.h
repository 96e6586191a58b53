// Numbers in as few bytes as they need.
#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

namespace dendro {

// LEB128. Returns the end of what it has written, which is at most 10 bytes.
template <class Out>
Out write_varint(Out out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) *out++ = static_cast<char>(value | 0x80U);
  *out++ = static_cast<char>(value);
  return out;
}

inline void put_varint(std::string& out, std::uint64_t value) { write_varint(std::back_inserter(out), value); }

inline void put_counted(std::string& out, std::string_view bytes) {
  put_varint(out, bytes.size());
  out.append(bytes);
}

// A read past the end, or an unmet requirement, fails the reader for good. Every later read gives zero or empty.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t varint() {
    if (rest_.empty() || static_cast<unsigned char>(rest_.front()) >= 0x80) return long_varint();
    return take_byte();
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
  std::string_view counted() { return bytes(varint()); }
  // False if this or any earlier requirement was not met.
  bool require(bool condition) {
    if (!condition) {
      failed_ = true;
      rest_ = {};
    }
    return !failed_;
  }
  bool failed() const { return failed_; }
  bool finished() const { return !failed_ && rest_.empty(); }

 private:
  std::uint64_t take_byte() {
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    return byte;
  }
  // Apart, so that the case of one byte is inlined.
  std::uint64_t long_varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const std::uint64_t byte = take_byte();
      value |= (byte & 0x7fU) << shift;
      if (byte < 0x80) return value;
    }
    require(false);
    return 0;
  }

  std::string_view rest_;
  bool failed_ = false;
};

}  // namespace dendro
