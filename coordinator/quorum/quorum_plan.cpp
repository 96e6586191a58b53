#include "coordinator/quorum/quorum_plan.h"

#include <algorithm>

#include "base/counters.h"

namespace dendro {
namespace {

struct Demand {
  const char* name;
  std::optional<Quorum> quorum;
  bool primaries_only;
  bool firm = false;  // A sloppy quorum does not settle for fewer.
};

// The request's quorums over the bucket's. The first is always set.
boost::container::static_vector<Demand, 4> demands_of(const Quorums& request, const Quorums& bucket, Access access) {
  const auto either = [](std::optional<Quorum> first, std::optional<Quorum> second) { return first ? first : second; };
  if (access == Access::read) {
    return {{"r", either(request.r, bucket.r).value_or(Quorum::majority), false},
            {"pr", either(request.pr, bucket.pr), true}};
  }
  // A majority is what dw shows by default, so on a bucket it must not undo a lower w.
  const bool inherits_dw = !request.w && bucket.dw != Quorum::majority;
  return {{"w", either(request.w, bucket.w).value_or(Quorum::majority), false},
          {"dw", either(request.dw, inherits_dw ? bucket.dw : std::nullopt), false},
          {"pw", either(request.pw, bucket.pw), true},
          {"node_confirms", either(request.node_confirms, bucket.node_confirms), false, true}};
}

class Planner {
 public:
  Planner(Shard& shard, std::string_view bucket, const Quorums& quorums, Access access, bool with_sick)
      : shard_(shard), bucket_(bucket), access_(access), with_sick_(with_sick), plan_{shard.topology()} {
    const Quorums& defaults = plan_.topology->props(bucket).quorums;
    demands_ = demands_of(quorums, defaults, access);
    sloppy_ = quorums.sloppy.value_or(defaults.sloppy.value_or(false));
  }

  Result<QuorumPlan> plan(std::span<const std::uint64_t> points) {
    const Topology& topology = *plan_.topology;
    if (topology.document().find(shard_.self()) == nullptr) {
      return error(Errc::unavailable, "this node is no longer a member of the cluster");
    }
    const std::size_t partitions =
        topology.target() != nullptr ? topology.finer_partitions() : topology.current().partitions();
    Ranges ranges(points.size() == 1 ? 1 : partitions);  // One key needs no table.
    plan_.first_needs.resize(points.size(), boost::container::default_init);
    for (std::uint32_t key = 0; key < points.size(); ++key) {
      auto& [begin, end] = ranges[points.size() == 1 ? 0 : partition_of(points[key], partitions)];
      if (begin == end) {
        begin = static_cast<std::uint32_t>(plan_.needs.size());
        TRY(add_needs(topology.reading(), points[key], true));
        if (access_ != Access::read && topology.also_writing() != nullptr) {
          TRY(add_needs(*topology.also_writing(), points[key], false));
        }
        end = static_cast<std::uint32_t>(plan_.needs.size());
      }
      plan_.first_needs[key] = begin;
    }
    add_targets(ranges);
    return std::move(plan_);
  }

  // After plan() has refused: the replicas that it found down.
  const Replicas& missed() const { return missed_; }

 private:
  // The needs of each partition.
  using Ranges = Items<std::pair<std::uint32_t, std::uint32_t>>;

  void add_targets(const Ranges& ranges) {
    for (const Need& need : plan_.needs) {
      for (const NodeId node : need.nodes) {
        const auto same = [&](const QuorumPlan::Target& target) { return target.node == node; };
        if (std::none_of(plan_.targets.begin(), plan_.targets.end(), same))
          plan_.targets.push_back({node, keys_for(node, ranges)});
      }
    }
  }

  Items<std::uint32_t> keys_for(NodeId node, const Ranges& ranges) const {
    boost::container::small_vector<std::uint8_t, 4> wanted(plan_.needs.size());  // By a partition's first need.
    for (const auto& [begin, end] : ranges) {
      for (std::uint32_t need = begin; need < end; ++need)
        wanted[begin] |= contains(plan_.needs[need].nodes, node) ? 1U : 0U;
    }
    Items<std::uint32_t> keys(plan_.first_needs.size(), boost::container::default_init);
    // Without a branch, which a live batch would mispredict: a key that is not wanted is overwritten by the next.
    std::size_t count = 0;
    for (std::uint32_t key = 0; key < keys.size(); ++key) {
      keys[count] = key;
      count += wanted[plan_.first_needs[key]];
    }
    keys.resize(count);
    return keys;
  }

  static Result<std::size_t> count_of(const Demand& demand, std::size_t n_val, std::size_t nodes, bool strict) {
    if (demand.quorum == Quorum::majority) return majority_of(nodes);
    if (demand.quorum == Quorum::all) return nodes;
    const auto count = static_cast<std::size_t>(demand.quorum.value_or(Quorum{0}));
    if (strict && count > n_val) {
      return error(Errc::invalid, "Specified w/dw/pw/node_confirms values invalid for bucket n value of {}: {} is {}",
                   n_val, demand.name, count);
    }
    if (strict && count > nodes) {
      return error(Errc::invalid, "{}={} is impossible: the ring has only {} node{}", demand.name, count, nodes,
                   nodes == 1 ? "" : "s");
    }
    return std::min(count, nodes);
  }

  bool is_passed_over(NodeId node) const {
    return shard_.peers.passed_over(node) &&
           (access_ != Access::erase || shard_.peers.diagnosis(node).ailment != Ailment::full_disk);
  }

  // True if some of the first `replicas` are passed over, and the others could not meet every demand.
  bool needs_the_sick(const Replicas& preference, std::size_t replicas) const {
    std::size_t sick = 0;
    std::size_t fit = 0;
    for (std::size_t rank = 0; rank < replicas; ++rank) {
      if (shard_.peers.up(preference[rank])) ++(is_passed_over(preference[rank]) ? sick : fit);
    }
    const auto unmet = [&](const Demand& demand) {
      return std::max<std::size_t>(*count_of(demand, replicas, replicas, false), 1) > fit;
    };
    return sick > 0 && std::any_of(demands_.begin(), demands_.end(), unmet);
  }

  // If `strict`, a count that this ring cannot give is an error. In the other ring of a joint quorum it is cut down.
  Status add_needs(const Placement& ring, std::uint64_t point, bool strict) {
    const std::size_t n_val = ring.n_val(bucket_);
    const Replicas& preference = ring.preference(point);
    const std::size_t replicas = std::min(n_val, preference.size());
    Need primaries;
    Need any{{}, 1};
    Replicas down;
    const bool sick_about = shard_.peers.passes_over_any();
    const bool with_sick = !sick_about || with_sick_ || needs_the_sick(preference, replicas);
    for (std::size_t rank = 0; rank < (sloppy_ ? preference.size() : replicas) && any.nodes.size() < replicas; ++rank) {
      const bool up = shard_.peers.up(preference[rank]) && (with_sick || !is_passed_over(preference[rank]));
      if (up) any.nodes.push_back(preference[rank]);
      if (rank < replicas) (up ? primaries.nodes : down).push_back(preference[rank]);
    }
    if (sick_about && with_sick)
      std::stable_partition(any.nodes.begin(), any.nodes.end(), [&](NodeId node) { return !is_passed_over(node); });
    for (const Demand& demand : demands_) {
      TRY_ASSIGN(std::size_t count, count_of(demand, n_val, replicas, strict));
      Need& need = demand.primaries_only && sloppy_ ? primaries : any;
      // A sloppy quorum settles for all the nodes that are up, if those are fewer than it asks for.
      if (sloppy_ && &need == &any && !demand.firm) count = std::min(count, any.nodes.size());
      need.count = std::max(need.count, count);
      if (need.count > need.nodes.size()) return refuse(demand, need, down);
    }
    plan_.needs.push_back(std::move(any));
    if (primaries.count > 0) plan_.needs.push_back(std::move(primaries));
    return ok;
  }

  Error refuse(const Demand& demand, const Need& need, const Replicas& down) {
    missed_ = down;
    std::string name = demand.name;
    if (!demand.firm)
      std::ranges::transform(name, name.begin(), [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
    std::string names;
    for (const NodeId node : down) names += (names.empty() ? "" : ", ") + shard_.peers.name(node);
    return error(Errc::unavailable, "{}-value unsatisfied: {}/{}: {} {} down", name, need.nodes.size(), need.count,
                 names, down.size() == 1 ? "is" : "are");
  }

  Shard& shard_;
  std::string_view bucket_;
  Access access_;
  bool with_sick_;
  QuorumPlan plan_;
  boost::container::static_vector<Demand, 4> demands_;
  bool sloppy_ = false;
  Replicas missed_;
};

// Returns true as soon as one of the nodes answers.
Task<bool> revive(Shard& shard, Replicas nodes) {
  Inbox<bool> answers;
  for (const NodeId node : nodes) shard.peers.ping(node, answers.sender());
  for (std::size_t left = nodes.size(); left > 0; --left) {
    const bool answered = co_await answers.next();
    if (answered) co_return true;
  }
  co_return false;
}

// One clock alone cannot be trusted with a stamp or an expiry. A request that settles for one replica accepts that.
bool needs_cluster_time(const QuorumPlan& plan) {
  return std::any_of(plan.needs.begin(), plan.needs.end(), [](const Need& need) { return need.count > 1; });
}

}  // namespace

Task<> ask_the_time(Shard& shard) {
  Inbox<bool> answers;
  const auto topology = shard.topology();
  const std::vector<Member>& members = topology->document().members;
  for (const Member& member : members) shard.peers.ping(member.id, answers.sender());
  for (std::size_t left = members.size(); left > 0 && !shard.view.clock.sure(); --left) co_await answers.next();
}

Task<Result<QuorumPlan>> plan_quorum(Shard& shard, std::string_view bucket, std::span<const std::uint64_t> points,
                                     const Quorums& quorums, Access access, const Attempts& attempts) {
  for (std::size_t revivals = 0;; ++revivals) {
    Planner planner(shard, bucket, quorums, access, attempts.met_failure());
    Result<QuorumPlan> planned = planner.plan(points);
    if (planned && needs_cluster_time(*planned)) {
      if (!shard.view.clock.sure()) co_await ask_the_time(shard);
      CO_TRY(shard.view.clock.check(attempts.begun()));
    }
    if (planned || revivals == limits::replicas_max) co_return planned;
    const bool revived = co_await revive(shard, planner.missed());
    if (revived) continue;
    if (!planner.missed().empty())
      (access == Access::read ? counters::read_quorum_failures : counters::write_quorum_failures).add();
    co_return planned;
  }
}

Items<std::uint64_t> points_of(std::span<const Key> keys) {
  Items<std::uint64_t> points;
  points.reserve(keys.size());
  for (const Key& key : keys) points.push_back(key.point());
  return points;
}

}  // namespace dendro
