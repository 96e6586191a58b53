#pragma once

#include <map>
#include <string>
#include <vector>

#include "ring/document/document.h"
#include "ring/placement/lookahead.h"

namespace dendro {

// Numbers nodes, in the order of their adding, and their zones.
class Numbering {
 public:
  // Returns the node's number, also if it had one.
  NodeIndex add(NodeId id, const std::map<NodeId, std::string>& zones) {
    const auto [entry, is_new] = numbers_.try_emplace(id, static_cast<NodeIndex>(ids_.size()));
    if (is_new) {
      const auto zone = zones.find(id);
      ids_.push_back(id);
      zone_of_.push_back(zone == zones.end() ? entry->second
                                             : zone_numbers_.try_emplace(zone->second, entry->second).first->second);
    }
    return entry->second;
  }
  // no_node if it was never added.
  NodeIndex find(NodeId id) const {
    const auto entry = numbers_.find(id);
    return entry == numbers_.end() ? no_node : entry->second;
  }
  NodeId id(NodeIndex node) const { return ids_[node]; }
  // For each node, the number of the first node in its zone.
  const std::vector<NodeIndex>& zone_of() const { return zone_of_; }

 private:
  std::map<NodeId, NodeIndex> numbers_;
  std::map<std::string, NodeIndex> zone_numbers_;
  std::vector<NodeId> ids_;
  std::vector<NodeIndex> zone_of_;
};

}  // namespace dendro
