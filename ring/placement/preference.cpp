#include "ring/placement/preference.h"

#include "ring/placement/numbering.h"

namespace dendro {

std::vector<Replicas> preference_lists(const Ring& ring, std::size_t n) {
  INVARIANT(n <= limits::replicas_max);
  Numbering numbering;
  std::vector<NodeIndex> owners;
  owners.reserve(ring.owners.size());
  for (const NodeId owner : ring.owners) owners.push_back(numbering.add(owner, ring.zones));

  std::vector<Replicas> lists;
  lists.reserve(owners.size());
  for (const auto& ahead : lookaheads<limits::replicas_max>(owners, numbering.zone_of())) {
    Replicas& list = lists.emplace_back();
    for (const NodeIndex node : ahead.replicas()) {
      if (node != no_node && list.size() < n) list.push_back(numbering.id(node));
    }
  }
  return lists;
}

}  // namespace dendro
