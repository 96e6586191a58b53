#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "base/msgpack.h"
#include "storage/store/changes.h"

namespace dendro {

// The positions whose first `bits` bits are `prefix`.
struct Arc {
  std::uint32_t prefix = 0;
  std::uint8_t bits = 0;
  DENDRO_FIELDS(prefix, bits)
  bool operator==(const Arc&) const = default;

  static Arc of_partition(std::uint32_t partition, std::size_t partitions);
  // Both require valid().
  std::uint64_t first_point() const { return std::uint64_t{prefix} << (64U - bits); }
  std::uint64_t last_point() const { return first_point() | ~std::uint64_t{0} >> bits; }
  bool valid() const;
};

// For each n_val and each arc of the ring, the sum of a hash of (key, digest) over the values that a node holds.
// Two replicas that agree on an arc's sum hold the same values there. Any thread may call.
class DigestTree {
 public:
  static constexpr std::uint8_t leaf_bits = 16;
  using Classifier = std::function<std::uint8_t(KeyView)>;

  // `n_val_of` returns one of `n_vals` for every key. The default is among them.
  DigestTree(const std::vector<std::uint8_t>& n_vals, Classifier n_val_of);

  // A digest of zero is an absent value.
  void change(KeyView key, std::uint64_t before, std::uint64_t after);
  void prefetch(std::span<const Change> changes) const;
  // Requires a valid arc.
  std::uint64_t sum(std::uint8_t n_val, Arc arc) const;

 private:
  Classifier n_val_of_;
  std::map<std::uint8_t, std::vector<std::atomic<std::uint64_t>>> leaves_;
};

}  // namespace dendro
