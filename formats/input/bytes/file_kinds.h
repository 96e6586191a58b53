#pragma once

#include <string_view>

namespace dendro {

inline constexpr std::size_t file_kind_bytes = 4;  // Enough to tell an archive.
bool is_zip(std::string_view head);

struct BinaryKind {
  std::string_view name;    // "a PDF".
  std::string_view advice;  // Empty if such a file holds no readings.
};
// What a file that begins so is, if it is of a known kind that is not text. Null if not.
const BinaryKind* binary_kind_of(std::string_view head);

}  // namespace dendro
