// The rule behind preference lists, as a step from each partition to the one before it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace dendro {

// Nodes and zones are numbered from zero here. A node without a zone has one to itself.
using NodeIndex = std::uint16_t;

// Up to `Size` nodes, padded at the end with `no_node`.
inline constexpr NodeIndex no_node = 0xFFFF;
template <std::size_t Size>
using NodeRow = std::array<NodeIndex, Size>;

// What is met first on walking the ring onward from one partition.
template <std::size_t Size>
struct Lookahead {
  NodeRow<Size> nodes;         // Distinct nodes.
  NodeRow<Size> zone_leaders;  // The first node of each distinct zone.
  bool operator==(const Lookahead&) const = default;

  Lookahead() {
    nodes.fill(no_node);
    zone_leaders.fill(no_node);
  }

  // The lookahead of the partition before, which `owner` owns.
  Lookahead preceded_by(NodeIndex owner, std::span<const NodeIndex> zone_of) const {
    Lookahead before;
    before.nodes[0] = before.zone_leaders[0] = owner;
    std::size_t size = 1;
    for (const NodeIndex node : nodes) {
      if (size < Size && node != owner) before.nodes[size++] = node;
    }
    size = 1;
    for (const NodeIndex node : zone_leaders) {
      if (size < Size && node != no_node && zone_of[node] != zone_of[owner]) before.zone_leaders[size++] = node;
    }
    return before;
  }

  // One node of each zone, then other nodes.
  NodeRow<Size> replicas() const {
    NodeRow<Size> list = zone_leaders;
    for (const NodeIndex node : nodes) {
      for (NodeIndex& slot : list) {
        if (slot == no_node) slot = node;
        if (slot == node) break;
      }
    }
    return list;
  }
};

template <std::size_t Size>
std::vector<Lookahead<Size>> lookaheads(std::span<const NodeIndex> owners, std::span<const NodeIndex> zone_of) {
  std::vector<Lookahead<Size>> all(owners.size());
  Lookahead<Size> ahead;
  for (int lap = 0; lap < 2; ++lap) {  // The first lap finds what lies beyond the wrap-around.
    for (std::size_t partition = owners.size(); partition-- > 0;) {
      ahead = ahead.preceded_by(owners[partition], zone_of);
      all[partition] = ahead;
    }
  }
  return all;
}

}  // namespace dendro
