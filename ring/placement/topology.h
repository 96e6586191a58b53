// A cluster document, indexed for requests. Immutable, so any thread may share it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/hash.h"
#include "ring/document/document.h"
#include "ring/placement/preference.h"

namespace dendro {

constexpr std::size_t majority_of(std::size_t count) { return count / 2 + 1; }

bool contains(const Replicas& replicas, NodeId node);

// Where keys live in one ring.
class Placement {
 public:
  explicit Placement(const Ring& ring);

  std::size_t partitions() const { return lists_.size(); }
  // `bucket` is a Key::prefix().
  std::uint8_t n_val(std::string_view bucket) const;
  // Each n_val that some bucket has, ascending.
  const std::vector<std::uint8_t>& n_vals() const { return distinct_n_vals_; }
  // The replicas, and after them the nodes that stand in for those that are down.
  const Replicas& preference(std::uint64_t point) const { return lists_[partition_of(point, lists_.size())]; }
  Replicas replicas(std::uint64_t point, std::size_t n_val) const;
  Replicas replicas(const Key& key) const { return replicas(key.point(), n_val(key.prefix())); }
  bool owns(NodeId node, KeyView key) const;

 private:
  std::vector<Replicas> lists_;
  std::unordered_map<std::string, std::uint8_t, StringHash, std::equal_to<>> n_vals_;
  std::vector<std::uint8_t> distinct_n_vals_;
};

// The first point of a partition.
std::uint64_t start_of_partition(std::uint32_t partition, std::size_t partitions);

// Keys of one partition whose replicas a ring change alters.
struct Move {
  std::uint32_t partition = 0;  // In the finer of the two rings.
  std::uint8_t n_val_before = 0;
  std::uint8_t n_val_after = 0;
  Replicas before;
  Replicas after;
};

class Topology {
 public:
  explicit Topology(Document document);

  const Document& document() const { return document_; }
  std::uint64_t fence() const { return document_.fence; }
  const Placement& current() const { return current_; }
  // Null unless a change is under way.
  const Placement* target() const { return target_ ? &*target_ : nullptr; }
  // The ring that reads use, and the other one that writes must also reach, or null.
  const Placement& reading() const { return reads_target() ? *target_ : current_; }
  const Placement* also_writing() const { return reads_target() ? &current_ : target(); }

  // A bucket's effective properties: its own, and else its type's. `bucket` is a Key::prefix() or a Key::type_prefix().
  const BucketProps& props(std::string_view bucket) const;
  // Whose memory_limit the bucket's values count toward: its own prefix, or its type's if it has no settings for that.
  std::string_view memory_pool(std::string_view bucket) const;
  // Each n_val that a bucket of the type has in the ring that reads use.
  std::set<std::uint8_t> n_vals_in(const std::string& type) const;
  // The replicas in both rings.
  std::vector<NodeId> owners(const Key& key) const;
  bool owns(NodeId node, KeyView key) const;

  // Both require a change under way.
  std::size_t finer_partitions() const { return std::max(current_.partitions(), target_->partitions()); }
  std::vector<Move> moves() const;

 private:
  bool reads_target() const { return document_.change && document_.change->stage == ChangeStage::switching; }

  Document document_;
  Placement current_;
  std::optional<Placement> target_;
  std::unordered_map<std::string, BucketProps, StringHash, std::equal_to<>> props_;
  std::set<std::string, std::less<>> memory_pools_;
};

}  // namespace dendro
