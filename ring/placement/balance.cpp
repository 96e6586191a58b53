// Simulated annealing over changes of owner, in integers and from a fixed seed, so that every node finds the same ring.
#include "ring/placement/balance.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <tuple>

#include "base/hash.h"

namespace dendro {
namespace {

constexpr std::size_t replicas = limits::replicas_default;
constexpr std::int64_t one_copy = 1 << 16;  // Shares are fixed-point numbers.

bool holds(const Holders& holders, NodeIndex node) { return std::ranges::find(holders, node) != holders.end(); }

// Each node's share of the copies: the same for all, except in a zone that must hold more, or cannot hold as many.
std::vector<std::int64_t> fair_shares(const std::vector<NodeIndex>& zone_of, std::size_t partitions) {
  std::vector<std::int64_t> zone_sizes(zone_of.size());
  for (const NodeIndex zone : zone_of) ++zone_sizes[zone];
  const std::int64_t zones = std::ranges::count_if(zone_sizes, [](std::int64_t size) { return size > 0; });
  const std::int64_t everything = static_cast<std::int64_t>(partitions) * one_copy;
  const std::int64_t spare_replicas = std::max<std::int64_t>(std::int64_t{replicas} - zones, 0);
  const auto zone_share = [&](std::int64_t size, std::int64_t level) {
    const std::int64_t most = everything * std::min(size, spare_replicas + 1);
    return std::min(std::max(size * level, spare_replicas > 0 ? everything : 0), most);
  };

  std::int64_t level = 0;  // The highest share at which no more copies are handed out than there are.
  for (std::int64_t step = everything; step > 0; step /= 2) {
    std::int64_t total = 0;
    for (const std::int64_t size : zone_sizes) total += zone_share(size, level + step);
    if (total <= everything * std::int64_t{replicas}) level += step;
  }
  std::vector<std::int64_t> shares;
  shares.reserve(zone_of.size());
  for (const NodeIndex zone : zone_of) shares.push_back(zone_share(zone_sizes[zone], level) / zone_sizes[zone]);
  return shares;
}

// A ring whose faults are kept up to date as its owners change.
class Layout {
 public:
  struct Faults {
    std::int64_t unfair = 0;   // Copies by which nodes are more than two from their share,
    std::int64_t inexact = 0;  // and by which they miss it, rounded either way.
    std::int64_t moves = 0;
  };

  explicit Layout(const BalanceProblem& problem)
      : problem_(problem),
        owners_(problem.owners),
        ahead_(lookaheads<replicas>(owners_, problem.zone_of)),
        shares_(fair_shares(problem.zone_of, owners_.size())),
        loads_(shares_.size()),
        owned_(shares_.size()) {
    for (std::size_t node = 0; node < shares_.size(); ++node) count_node(node, 1);
    for (std::size_t partition = 0; partition < owners_.size(); ++partition) {
      ++owned_[owners_[partition]];
      for (const NodeIndex node : ahead_[partition].replicas()) count_copy(partition, node, 1);
    }
  }

  const std::vector<NodeIndex>& owners() const { return owners_; }
  const Faults& faults() const { return faults_; }
  std::int64_t excess(std::size_t node) const { return loads_[node] * one_copy - shares_[node]; }

  // The copies that must move for every node to reach its share, in fixed point.
  std::int64_t least_moves() const {
    std::vector<std::int64_t> lacking = shares_;
    for (const Holders& holders : problem_.holders) {
      for (const NodeIndex node : holders) {
        if (node != no_node) lacking[node] -= one_copy;
      }
    }
    std::int64_t total = 0;
    for (const std::int64_t lack : lacking) total += std::max<std::int64_t>(lack, 0);
    return total;
  }

  // False, with nothing changed, if that is the owner already, or would take a node's last partition.
  bool assign(std::size_t partition, NodeIndex owner) {
    if (owners_[partition] == owner || owned_[owners_[partition]] == 1) return false;
    --owned_[owners_[partition]];
    ++owned_[owner];
    owners_[partition] = owner;
    const std::size_t mask = owners_.size() - 1;
    for (;; partition = (partition - 1) & mask) {
      const auto ahead = ahead_[(partition + 1) & mask].preceded_by(owners_[partition], problem_.zone_of);
      if (ahead == ahead_[partition]) return true;
      const Holders before = ahead_[partition].replicas();
      const Holders after = ahead.replicas();
      for (std::size_t i = 0; i < replicas; ++i) {
        if (!holds(after, before[i])) count_copy(partition, before[i], -1);
        if (!holds(before, after[i])) count_copy(partition, after[i], 1);
      }
      ahead_[partition] = ahead;
    }
  }

 private:
  void count_node(std::size_t node, std::int64_t sign) {
    const std::int64_t distance = std::abs(excess(node));
    faults_.unfair += sign * std::max<std::int64_t>((distance - 1) / one_copy - 1, 0);
    faults_.inexact += sign * (distance / one_copy);
  }

  void count_copy(std::size_t partition, NodeIndex node, std::int64_t sign) {
    count_node(node, -1);
    loads_[node] += sign;
    count_node(node, 1);
    if (!holds(problem_.holders[partition], node)) faults_.moves += sign;
  }

  const BalanceProblem& problem_;
  std::vector<NodeIndex> owners_;
  std::vector<Lookahead<replicas>> ahead_;
  std::vector<std::int64_t> shares_;
  std::vector<std::int64_t> loads_;
  std::vector<std::int64_t> owned_;
  Faults faults_;
};

class Search {
 public:
  explicit Search(const BalanceProblem& problem)
      : problem_(problem), layout_(problem), least_moves_(layout_.least_moves()), best_(problem.owners) {}

  // Each round weighs fairness more against movement, so the changes that waste no move are made first.
  // Later passes are longer, and run only while a bound is still missed.
  std::vector<NodeIndex> run() {
    constexpr int passes = 4;
    constexpr std::int64_t rounds = 16;
    std::size_t trials = 6 * std::max<std::size_t>(best_.size(), 64);
    keep_if_best();
    for (int pass = 0; pass < passes; ++pass, trials *= 3) {
      for (std::int64_t round = 0; round < rounds; ++round) {
        unfair_weight_ = move_weight * 3 / 8 + round * round * move_weight / 32 * (pass + 1);
        temperature_ = (rounds - round) * (pass + 2) * move_weight / 64;
        for (std::size_t trial = 0; trial < trials; ++trial) {
          if (best_rank_ <= Rank{0, 0, 0, (least_moves_ * 17 / 16 + one_copy - 1) / one_copy}) return best_;
          try_change();
        }
      }
      if (std::get<0>(best_rank_) == 0 && std::get<1>(best_rank_) == 0) break;
    }
    return best_;
  }

 private:
  using Rank = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::int64_t>;
  static constexpr std::int64_t move_weight = 64;

  std::int64_t moves_over_budget() const {
    return std::max<std::int64_t>(
        layout_.faults().moves - std::max(least_moves_ * 13 / 10, least_moves_ + one_copy - 1) / one_copy, 0);
  }

  std::int64_t cost() const {
    const Layout::Faults& faults = layout_.faults();
    return move_weight * (faults.moves + moves_over_budget()) + unfair_weight_ * faults.unfair +
           std::min(unfair_weight_ / 2, move_weight) * faults.inexact;
  }

  void keep_if_best() {
    const Layout::Faults& faults = layout_.faults();
    const Rank rank{faults.unfair, moves_over_budget(), faults.inexact, faults.moves};
    if (rank >= best_rank_) return;
    best_rank_ = rank;
    best_ = layout_.owners();
  }

  std::size_t random(std::size_t bound) { return ((mix64(++draws_) >> 32U) * bound) >> 32U; }

  // Leans toward partitions that have changed hands, or whose owner holds too much.
  std::size_t pick_partition() {
    const std::vector<NodeIndex>& owners = layout_.owners();
    std::size_t partition = random(owners.size());
    for (std::size_t tries = random(8); tries > 0; --tries) {
      if (owners[partition] != problem_.holders[partition][0] || layout_.excess(owners[partition]) > one_copy) break;
      partition = random(owners.size());
    }
    return partition;
  }

  // A neighbour's owner shifts single copies, the old owner undoes a move, and a node that holds little takes three.
  NodeIndex pick_owner(std::size_t partition) {
    const std::size_t kind = random(4);
    const NodeIndex old_owner = problem_.holders[partition][0];
    if (kind == 0) return layout_.owners()[nearby(partition)];
    if (kind == 1 && old_owner != no_node && old_owner != layout_.owners()[partition]) return old_owner;
    const std::size_t nodes = problem_.zone_of.size();
    std::size_t node = random(nodes);
    for (std::size_t tries = random(nodes); tries > 0 && layout_.excess(node) > -one_copy; --tries) {
      node = node + 1 == nodes ? 0 : node + 1;
    }
    return static_cast<NodeIndex>(node);
  }

  std::size_t nearby(std::size_t partition) { return (partition + random(7) - 3) & (best_.size() - 1); }

  // Gives one partition away, and at times hands its owner another in return.
  void try_change() {
    const std::int64_t cost_before = cost();
    const std::size_t first = pick_partition();
    const NodeIndex first_owner = layout_.owners()[first];
    if (!layout_.assign(first, pick_owner(first))) return;

    // The count of leading zeros is geometric, which stands in for the exponential of the Metropolis rule.
    const std::int64_t tolerated = cost_before + temperature_ * std::countl_zero(mix64(++draws_));
    if (cost() <= tolerated) return keep_if_best();
    if (random(2) == 0) {
      const std::size_t second = random(2) == 0 ? nearby(first) : pick_partition();
      const NodeIndex second_owner = layout_.owners()[second];
      if (layout_.assign(second, random(2) == 0 ? first_owner : pick_owner(second))) {
        if (cost() <= tolerated) return keep_if_best();
        layout_.assign(second, second_owner);
      }
    }
    layout_.assign(first, first_owner);
  }

  const BalanceProblem& problem_;
  Layout layout_;
  std::int64_t least_moves_;
  std::vector<NodeIndex> best_;
  Rank best_rank_{INT64_MAX, 0, 0, 0};
  std::int64_t unfair_weight_ = 0;
  std::int64_t temperature_ = 0;
  std::uint64_t draws_ = 0;
};

}  // namespace

bool is_balanced(const BalanceProblem& problem) { return Layout(problem).faults().unfair == 0; }

std::vector<NodeIndex> balance(const BalanceProblem& problem) { return Search(problem).run(); }

}  // namespace dendro
