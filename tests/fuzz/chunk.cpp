// Packs readings and spoils the chunk. Whatever still unpacks must pack again, and come back bit for bit.
#include "storage/sensor/chunk.h"

#include <bit>

#include "tests/fuzz/dice.h"

namespace dendro::fuzz {
namespace {

std::string checked_pack(const Readings& readings) {
  std::string chunk = pack_chunk(readings);
  Readings again;
  INVARIANT(unpack_chunk(chunk, again));
  INVARIANT(again.times == readings.times && again.flags == readings.flags);
  INVARIANT(std::ranges::equal(again.values, readings.values, [](double left, double right) {
    return std::bit_cast<std::uint64_t>(left) == std::bit_cast<std::uint64_t>(right);
  }));
  return chunk;
}

std::string sound_chunk(Dice& dice, std::size_t count) {
  const std::size_t time_width = dice.number() % 4;
  const std::size_t value_width = dice.number() % 9;
  const std::size_t flags_width = dice.number() % 3;
  Readings readings;
  for (Nanos time = 0; readings.size() < count; time += 1000 + static_cast<Nanos>(dice.number(time_width))) {
    const std::uint64_t bits = dice.number(value_width);
    const double value = value_width == sizeof bits ? std::bit_cast<double>(bits) : static_cast<double>(bits) / 100;
    readings.push_back(time, value, dice.number(flags_width));
  }
  return checked_pack(readings);
}

void try_chunk(Dice dice) {
  const std::size_t count = dice.number();
  std::string chunk = count == 0 ? std::string(dice.bytes()) : sound_chunk(dice, count);
  while (!dice.empty()) dice.spoil(chunk);
  Readings readings;
  if (!unpack_chunk(chunk, readings)) return;
  INVARIANT(chunk_count(chunk) == readings.size());
  checked_pack(readings);
}

}  // namespace
}  // namespace dendro::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  dendro::fuzz::try_chunk({data, size});
  return 0;
}
