#include "storage/store/digest_tree.h"

#include <bit>

#include "base/hash.h"
#include "base/limits.h"
#include "base/prefetch.h"

namespace dendro {
namespace {

std::uint64_t contribution(KeyView key, std::uint64_t digest) {
  return digest == 0 ? 0 : mix64(mix64(digest) ^ key.point);
}

std::size_t leaf_of(std::uint64_t point) { return point >> (64U - DigestTree::leaf_bits); }

}  // namespace

Arc Arc::of_partition(std::uint32_t partition, std::size_t partitions) {
  return {partition, static_cast<std::uint8_t>(std::countr_zero(partitions))};
}

bool Arc::valid() const { return bits >= 1 && bits <= DigestTree::leaf_bits && prefix >> bits == 0; }

DigestTree::DigestTree(const std::vector<std::uint8_t>& n_vals, Classifier n_val_of) : n_val_of_(std::move(n_val_of)) {
  for (const std::uint8_t n_val : n_vals) leaves_.try_emplace(n_val, std::size_t{1} << leaf_bits);
}

void DigestTree::change(KeyView key, std::uint64_t before, std::uint64_t after) {
  auto& leaves = leaves_.size() == 1 ? leaves_.begin()->second : leaves_.at(n_val_of_(key));
  leaves[leaf_of(key.point)].fetch_add(contribution(key, after) - contribution(key, before), std::memory_order_relaxed);
}

void DigestTree::prefetch(std::span<const Change> changes) const {
  const auto& leaves = leaves_.at(limits::replicas_default);
  for (const Change& change : changes) prefetch_to_write(&leaves[leaf_of(change.key.point)]);
}

std::uint64_t DigestTree::sum(std::uint8_t n_val, Arc arc) const {
  const auto found = leaves_.find(n_val);
  if (found == leaves_.end()) return 0;
  std::uint64_t total = 0;
  for (std::size_t leaf = leaf_of(arc.first_point()); leaf <= leaf_of(arc.last_point()); ++leaf) {
    total += found->second[leaf].load(std::memory_order_relaxed);
  }
  return total;
}

}  // namespace dendro
