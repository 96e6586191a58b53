#include "storage/engine/crc32c.h"

#include <isa-l/crc.h>

#include <climits>

#include "base/invariant.h"

std::uint32_t dendro::crc32c(std::string_view bytes, std::uint32_t before) {
  INVARIANT(bytes.size() <= INT_MAX);
  auto* const data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));  // It only reads them.
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~before);
}

// Debian's LevelDB computes its checksums from tables. Where it is linked statically this takes the place of that
// function, and uses the processor's instruction.
namespace leveldb::crc32c {
// NOLINTNEXTLINE(readability-identifier-naming): LevelDB chose the name.
std::uint32_t Extend(std::uint32_t before, const char* data, std::size_t size) {
  return dendro::crc32c({data, size}, before);
}
}  // namespace leveldb::crc32c
