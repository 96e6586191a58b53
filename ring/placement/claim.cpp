#include "ring/placement/claim.h"

#include <algorithm>
#include <set>

#include "ring/placement/balance.h"
#include "ring/placement/numbering.h"
#include "ring/placement/preference.h"

namespace dendro {
namespace {

// For each of `partitions`, the nodes that hold all of it under `ring`.
std::vector<Replicas> holders_under(const Ring& ring, std::size_t partitions) {
  std::vector<Replicas> holders(partitions);
  const std::vector<Replicas> lists = preference_lists(ring, limits::replicas_default);
  if (lists.empty()) return holders;
  for (std::size_t partition = 0; partition < partitions; ++partition) {
    const std::size_t first = partition * lists.size() / partitions;
    const auto parts = std::span(lists).subspan(first, std::max<std::size_t>(lists.size() / partitions, 1));
    for (const NodeId node : lists[first]) {
      const auto lists_node = [&](const Replicas& list) { return std::ranges::count(list, node) > 0; };
      if (std::ranges::all_of(parts, lists_node)) holders[partition].push_back(node);
    }
  }
  return holders;
}

// `current`, with each replaced owner's place taken by its replacement.
Ring with_replacements(Ring current, std::span<const Member> nodes) {
  for (const Member& node : nodes) {
    const bool stays = std::ranges::find(nodes, node.replaces, &Member::id) != nodes.end();
    if (!stays && std::ranges::count(current.owners, node.id) == 0) {
      std::ranges::replace(current.owners, node.replaces, node.id);
      if (auto zone = current.zones.extract(node.replaces)) current.zones[node.id] = std::move(zone.mapped());
    }
  }
  return current;
}

// The nodes that get partitions, ordered by id. If there are too many, those that have some come first.
std::vector<Member> choose_owners(std::span<const Member> nodes, const std::set<NodeId>& owners, std::size_t most) {
  std::vector<Member> chosen(nodes.begin(), nodes.end());
  std::ranges::sort(chosen, {}, [&](const Member& node) { return std::pair(!owners.contains(node.id), node.id); });
  chosen.resize(std::min(chosen.size(), most));
  std::ranges::sort(chosen, {}, &Member::id);
  return chosen;
}

// The nodes in turn, with those of each zone spaced evenly.
std::vector<NodeIndex> round_robin(const std::vector<NodeIndex>& zone_of, std::size_t partitions) {
  std::vector<std::pair<std::size_t, NodeIndex>> turns;
  std::vector<std::size_t> seen(zone_of.size());
  for (const NodeIndex zone : zone_of) {
    const auto zone_size = static_cast<std::size_t>(std::ranges::count(zone_of, zone));
    turns.emplace_back((2 * seen[zone]++ + 1) * limits::members_max / zone_size, turns.size());
  }
  std::ranges::sort(turns);
  std::vector<NodeIndex> owners(partitions);
  for (std::size_t partition = 0; partition < partitions; ++partition) {
    owners[partition] = turns[partition % turns.size()].second;
  }
  return owners;
}

// Gives each ownerless partition to the next one's owner, which adds no move to those that cannot be avoided.
void adopt_orphans(std::vector<NodeIndex>& owners) {
  NodeIndex next = *std::ranges::find_if(owners, [](NodeIndex owner) { return owner != no_node; });
  for (std::size_t partition = owners.size(); partition-- > 0;) {
    if (owners[partition] == no_node) owners[partition] = next;
    next = owners[partition];
  }
}

// Gives a partition to each node that has none, taking from the owner of the most.
void seat_newcomers(std::vector<NodeIndex>& owners, std::size_t nodes) {
  std::vector<std::size_t> owned(nodes);
  for (const NodeIndex owner : owners) ++owned[owner];
  for (std::size_t node = 0; node < nodes; ++node) {
    if (owned[node] > 0) continue;
    const auto richest = static_cast<NodeIndex>(std::ranges::max_element(owned) - owned.begin());
    std::size_t partition = node * owners.size() / nodes;
    while (owners[partition] != richest) partition = (partition + 1) % owners.size();
    owners[partition] = static_cast<NodeIndex>(node);
    --owned[richest];
    ++owned[node];
  }
}

std::vector<NodeIndex> choose_partitions(const Ring& current, const Numbering& numbering, std::size_t partitions) {
  BalanceProblem problem{.zone_of = numbering.zone_of()};
  const std::size_t nodes = problem.zone_of.size();
  std::set<NodeIndex> seated;
  for (std::size_t partition = 0; partition < partitions && !current.owners.empty(); ++partition) {
    problem.owners.push_back(numbering.find(current.owners[partition * current.owners.size() / partitions]));
    seated.insert(problem.owners.back());
  }
  const bool was_everywhere = seated.size() <= limits::replicas_default;
  const bool same_nodes = seated.erase(no_node) == 0 && seated.size() == nodes;
  // While every node holds everything, no choice of owners saves a move.
  if (nodes <= limits::replicas_default) return same_nodes ? problem.owners : round_robin(problem.zone_of, partitions);

  for (const Replicas& list : holders_under(current, partitions)) {
    Holders& holders = problem.holders.emplace_back();
    holders.fill(no_node);
    std::ranges::transform(list, holders.begin(), [&](NodeId id) { return numbering.find(id); });
  }
  if (same_nodes && is_balanced(problem)) return problem.owners;
  if (was_everywhere || seated.empty()) {
    problem.owners = round_robin(problem.zone_of, partitions);
  } else {
    adopt_orphans(problem.owners);
    seat_newcomers(problem.owners, nodes);
  }
  return balance(problem);
}

}  // namespace

Ring claim(const Ring& current, std::span<const Member> nodes, std::uint32_t partitions) {
  INVARIANT(!nodes.empty() && check_partition_count(partitions));
  const Ring start = with_replacements(current, nodes);
  Ring ring{.n_vals = current.n_vals};
  Numbering numbering;
  for (const Member& node : choose_owners(nodes, {start.owners.begin(), start.owners.end()}, partitions)) {
    if (!node.zone.empty()) ring.zones[node.id] = node.zone;
    numbering.add(node.id, ring.zones);
  }
  for (const NodeIndex owner : choose_partitions(start, numbering, partitions)) {
    ring.owners.push_back(numbering.id(owner));
  }
  return ring;
}

std::map<NodeId, std::uint32_t> replica_counts(const Ring& ring) {
  std::map<NodeId, std::uint32_t> counts;
  for (const Replicas& list : preference_lists(ring, limits::replicas_default)) {
    for (const NodeId node : list) ++counts[node];
  }
  return counts;
}

std::uint32_t count_moves(const Ring& from, const Ring& to) {
  const std::vector<Replicas> holders = holders_under(from, to.owners.size());
  const std::vector<Replicas> lists = preference_lists(to, limits::replicas_default);
  std::uint32_t moves = 0;
  for (std::size_t partition = 0; partition < lists.size(); ++partition) {
    for (const NodeId node : lists[partition]) moves += std::ranges::count(holders[partition], node) == 0 ? 1 : 0;
  }
  return moves;
}

}  // namespace dendro
