#include "coordinator/tables/removal_trace.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"

namespace dendro {
namespace {

constexpr std::size_t trace_filter_bytes = 8192;  // So each 16 bits of a place name one bit.

struct TraceBit {
  std::size_t byte = 0;
  unsigned mask = 0;
};

std::array<TraceBit, 4> trace_bits(std::uint64_t place) {
  std::array<TraceBit, 4> bits;
  for (TraceBit& bit : bits) {
    bit = {(place >> 3U) % trace_filter_bytes, 1U << (place % 8)};
    place >>= 16U;
  }
  return bits;
}

bool is_trace(std::string_view encoded) { return encoded.size() == sizeof(std::int64_t) + trace_filter_bytes; }
std::int64_t latest_in(std::string_view trace) {
  return static_cast<std::int64_t>(load_big_endian<std::uint64_t>(trace));
}
unsigned filter_byte(std::string_view trace, std::size_t byte) {
  return static_cast<unsigned char>(trace[sizeof(std::int64_t) + byte]);
}
void set_bits(char& byte, unsigned mask) { byte = static_cast<char>(static_cast<unsigned char>(byte) | mask); }

}  // namespace

RemovalTrace::RemovalTrace() : bits_(trace_filter_bytes, '\0') {}

void RemovalTrace::add(Forgotten removal) {
  latest_ = std::max(latest_, removal.time);
  for (const auto [byte, mask] : trace_bits(removal.place)) set_bits(bits_[byte], mask);
}

void RemovalTrace::merge(std::string_view encoded) {
  if (!is_trace(encoded)) return;
  latest_ = std::max(latest_, latest_in(encoded));
  for (std::size_t byte = 0; byte < bits_.size(); ++byte) set_bits(bits_[byte], filter_byte(encoded, byte));
}

std::string RemovalTrace::encode() const {
  std::string encoded;
  append_big_endian(encoded, static_cast<std::uint64_t>(latest_));
  return encoded + bits_;
}

bool RemovalTrace::suspects(std::string_view encoded, Forgotten addition) {
  const auto is_set = [&](TraceBit bit) { return (filter_byte(encoded, bit.byte) & bit.mask) != 0; };
  return is_trace(encoded) && addition.time <= latest_in(encoded) &&
         std::ranges::all_of(trace_bits(addition.place), is_set);
}

}  // namespace dendro
