// The copy of a day that brings one reading and nothing else, as most of a live batch does.
#pragma once

#include <array>
#include <optional>

#include "base/bytes.h"
#include "storage/sensor/run.h"
#include "storage/value.h"

namespace dendro {

struct SingleReading {
  Nanos time = 0;
  double value = 0;
};

// The kind, a zero that no DayCopy begins with, then the generation, the time and the value's bits.
struct SingleCopy {
  static constexpr std::size_t bytes = 2 + sizeof(Generation) + sizeof(Nanos) + sizeof(double);
  SingleReading reading;
  Generation generation = 0;

  std::array<char, bytes> encoded() const {
    std::array<char, bytes> copy{static_cast<char>(Kind::sensor_day)};
    char* out = store_big_endian(&copy[2], generation);
    out = store_big_endian(out, static_cast<std::uint64_t>(reading.time));
    store_big_endian(out, std::bit_cast<std::uint64_t>(reading.value));
    return copy;
  }

  // Empty for any other copy.
  static std::optional<SingleCopy> from(std::string_view copy) {
    if (copy.size() != bytes || !has_tag(copy, Kind::sensor_day) || copy[1] != '\0') return std::nullopt;
    const SingleCopy single{{static_cast<Nanos>(load_big_endian<std::uint64_t>(copy, 6)),
                             std::bit_cast<double>(load_big_endian<std::uint64_t>(copy, 14))},
                            load_big_endian<Generation>(copy, 2)};
    return all_time.contains(single.reading.time) ? std::optional(single) : std::nullopt;
  }

  // The same as an encoded DayCopy.
  std::string in_full() const;
};

}  // namespace dendro
