// Fixed-width integers in byte strings. Big-endian, so that the strings sort as the numbers do.
#pragma once

#include <boost/endian/conversion.hpp>

#include <concepts>
#include <cstring>
#include <string>
#include <string_view>

#include "base/invariant.h"

namespace dendro {

template <std::unsigned_integral T>
void append_big_endian(std::string& out, T value) {
  value = boost::endian::native_to_big(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Returns the end of what it wrote.
template <std::unsigned_integral T>
char* store_big_endian(char* out, T value) {
  value = boost::endian::native_to_big(value);
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

// Requires that `bytes` reaches that far.
template <std::unsigned_integral T>
T load_big_endian(std::string_view bytes, std::size_t offset = 0) {
  INVARIANT(bytes.size() >= offset + sizeof(T));
  T value = 0;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return boost::endian::big_to_native(value);
}

// The least string above all that begin with `prefix`. Requires a byte other than 0xFF in it.
inline std::string after_prefix(std::string prefix) {
  while (!prefix.empty() && prefix.back() == '\xff') prefix.pop_back();
  INVARIANT(!prefix.empty());
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

}  // namespace dendro
