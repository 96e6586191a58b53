#pragma once

#include <cstdint>
#include <string_view>

namespace dendro {

// The CRC-32C of `bytes`, following those that gave `before`.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t before = 0);

}  // namespace dendro
