#pragma once

#include <bit>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dendro {

// A long list of structs of numbers, which msgpack carries as one `bin`: their bytes, little-endian. Requires a T
// without padding, for which any bytes are a value.
template <class T>
class Flat : public std::vector<T> {
  static_assert(std::endian::native == std::endian::little && std::is_trivially_copyable_v<T>);

 public:
  using std::vector<T>::vector;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this->data()), this->size() * sizeof(T)}; }
  static Result<Flat> from_bytes(std::string_view bytes) {
    if (bytes.size() % sizeof(T) != 0) return error(Errc::corrupt, "a list of numbers is cut short");
    Flat items(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(items.data()), bytes.size());
    return items;
  }
};

}  // namespace dendro
