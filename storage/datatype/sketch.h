// HyperLogLog, in blocks of registers, so that an addition rewrites only a small one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dendro {

// The register that an element raises.
struct Observation {
  std::string block;  // Names the precision too, which a bucket may lower.
  std::size_t block_size = 0;
  std::size_t index = 0;  // In the block.
  std::uint8_t rank = 0;
};

// Requires a precision within the limits of a bucket.
Observation observe(std::string_view element, std::uint8_t precision);

// Each becomes the greater of the two at its place.
void raise_registers(std::string& registers, std::string_view others);

class Sketch {
 public:
  // The precision falls to that of the coarsest block.
  explicit Sketch(std::uint8_t precision) : precision_(precision), registers_(std::size_t{1} << precision) {}
  // Passes over a malformed block.
  void add(std::string_view block, std::string_view registers);
  std::uint64_t estimate() const;

 private:
  void raise(std::uint8_t precision, std::size_t index, std::uint8_t rank);

  std::uint8_t precision_;
  std::vector<std::uint8_t> registers_;
};

}  // namespace dendro
