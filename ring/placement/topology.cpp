#include "ring/placement/topology.h"
#include "base/bytes.h"
#include "ring/document/system_buckets.h"

#include <algorithm>
#include <bit>
#include <set>

namespace dendro {
namespace {

std::string prefix_of(const BucketId& bucket) {
  const std::string prefix = Key::bucket_prefix(bucket.type, bucket.name);
  return bucket.name.empty() ? std::string(Key::type_prefix(prefix)) : prefix;
}

// The bucket's setting, or else its type's.
template <class Settings, class Setting>
const Setting& setting_of(const Settings& settings, std::string_view bucket, const Setting& otherwise) {
  if (settings.empty()) return otherwise;
  auto found = settings.find(bucket);
  if (found == settings.end()) found = settings.find(Key::type_prefix(bucket));
  return found == settings.end() ? otherwise : found->second;
}

}  // namespace

bool contains(const Replicas& replicas, NodeId node) {
  return std::find(replicas.begin(), replicas.end(), node) != replicas.end();
}

std::uint64_t start_of_partition(std::uint32_t partition, std::size_t partitions) {
  return std::uint64_t{partition} << (64 - std::countr_zero(partitions));
}

Placement::Placement(const Ring& ring) : lists_(preference_lists(ring, limits::replicas_max)) {
  std::set<std::uint8_t> distinct{limits::replicas_default};
  for (const auto& [bucket, n_val] : ring.n_vals) {
    n_vals_.emplace(prefix_of(bucket), n_val);
    distinct.insert(n_val);
  }
  distinct_n_vals_.assign(distinct.begin(), distinct.end());
}

std::uint8_t Placement::n_val(std::string_view bucket) const {
  return setting_of(n_vals_, bucket, std::uint8_t{limits::replicas_default});
}

Replicas Placement::replicas(std::uint64_t point, std::size_t n_val) const {
  Replicas list = preference(point);
  list.resize(std::min(n_val, list.size()));
  return list;
}

bool Placement::owns(NodeId node, KeyView key) const {
  const Replicas& list = preference(key.point);
  const auto rank = static_cast<std::size_t>(std::find(list.begin(), list.end(), node) - list.begin());
  return rank < list.size() && (rank < distinct_n_vals_.front() || rank < n_val(key.prefix()));
}

Topology::Topology(Document document) : document_(std::move(document)), current_(document_.ring) {
  if (document_.change) target_.emplace(document_.change->target);
  // A type comes before its buckets.
  for (const auto& [bucket, own] : document_.buckets) {
    const std::string prefix = prefix_of(bucket);
    props_.emplace(prefix, inherit(own, props(prefix)));
    if (own.backend || own.memory_limit) memory_pools_.insert(prefix);
  }
  append_big_endian(props_[prefix_of(audit_bucket())].indexing, audit_owner_field);
}

const BucketProps& Topology::props(std::string_view bucket) const {
  static const BucketProps defaults;
  return setting_of(props_, bucket, defaults);
}

std::string_view Topology::memory_pool(std::string_view bucket) const {
  return memory_pools_.contains(bucket) ? bucket : Key::type_prefix(bucket);
}

std::set<std::uint8_t> Topology::n_vals_in(const std::string& type) const {
  const auto& own = reads_target() ? document_.change->target.n_vals : document_.ring.n_vals;
  std::set<std::uint8_t> n_vals{reading().n_val(prefix_of({type, {}}))};
  for (auto next = own.lower_bound({type, {}}); next != own.end() && next->first.type == type; ++next)
    n_vals.insert(next->second);
  return n_vals;
}

std::vector<NodeId> Topology::owners(const Key& key) const {
  const Replicas now = current_.replicas(key);
  std::vector<NodeId> owners(now.begin(), now.end());
  if (!target_) return owners;
  for (const NodeId node : target_->replicas(key)) {
    if (!contains(now, node)) owners.push_back(node);
  }
  return owners;
}

bool Topology::owns(NodeId node, KeyView key) const {
  return current_.owns(node, key) || (target_ && target_->owns(node, key));
}

std::vector<Move> Topology::moves() const {
  INVARIANT(target_ && document_.change);
  std::set<std::pair<std::uint8_t, std::uint8_t>> n_vals{{limits::replicas_default, limits::replicas_default}};
  for (const Ring* ring : {&document_.ring, &document_.change->target}) {
    for (const auto& [bucket, n_val] : ring->n_vals) {
      n_vals.emplace(current_.n_val(prefix_of(bucket)), target_->n_val(prefix_of(bucket)));
    }
  }
  std::vector<Move> moves;
  for (std::uint32_t partition = 0; partition < finer_partitions(); ++partition) {
    const std::uint64_t point = start_of_partition(partition, finer_partitions());
    for (const auto& [before, after] : n_vals) {
      Move move{partition, before, after, current_.replicas(point, before), target_->replicas(point, after)};
      if (!std::is_permutation(move.before.begin(), move.before.end(), move.after.begin(), move.after.end())) {
        moves.push_back(std::move(move));
      }
    }
  }
  return moves;
}

}  // namespace dendro
