#include "ring/placement/changes.h"

#include <algorithm>

#include "ring/placement/claim.h"

namespace dendro {
namespace {

bool owns_in(const Ring& ring, NodeId id) { return std::ranges::find(ring.owners, id) != ring.owners.end(); }

bool has_data(const Document& document, NodeId id) {
  return owns_in(document.ring, id) || (document.change && owns_in(document.change->target, id));
}

bool stays(const Member& member) { return member.state == MemberState::active || member.state == MemberState::joining; }

Status stage_exit(Document& document, NodeId id, MemberState state) {
  Member* const member = document.find(id);
  if (member == nullptr || member->state == MemberState::removing) return ok;
  if (!has_data(document, id) && (member->state == MemberState::joining || state == MemberState::removing)) {
    std::erase_if(document.members, [&](const Member& other) { return other.id == id; });
    return ok;
  }
  member->state = state;
  if (std::ranges::none_of(document.members, stays) || voters_of(document).empty()) {
    return error(Errc::conflict, "{} is the last node of the cluster", member->address);
  }
  return ok;
}

void finish_change(Document& document, Ring target) {
  document.ring = std::move(target);
  document.change.reset();
  std::erase_if(document.members, [&](const Member& member) {
    return member.state == MemberState::removing && !has_data(document, member.id);
  });
  for (Member& member : document.members) {
    if (member.state != MemberState::joining || !has_data(document, member.id)) continue;
    member.state = MemberState::active;
    member.replaces = {};
  }
}

}  // namespace

std::vector<NodeId> voters_of(const Document& document) {
  std::vector<NodeId> voters;
  for (const Member& member : document.members) {
    if (member.state == MemberState::active ||
        (member.state == MemberState::leaving && has_data(document, member.id))) {
      voters.push_back(member.id);
    }
  }
  return voters;
}

Result<NodeId> member_at(const Document& document, std::string_view address) {
  const auto found = std::find_if(document.members.rbegin(), document.members.rend(),
                                  [&](const Member& member) { return member.address == address; });
  if (found == document.members.rend()) return error(Errc::not_found, "no member of the cluster is at {}", address);
  return found->id;
}

Status stage_join(Document& document, Member newcomer) {
  if (document.find(newcomer.id) != nullptr) return ok;
  newcomer.state = MemberState::joining;
  newcomer.replaces = {};
  const auto previous = member_at(document, newcomer.address);
  if (previous) {
    const Member& dead = *document.find(*previous);
    newcomer.replaces = owns_in(document.ring, dead.id) ? dead.id : dead.replaces;
    if (newcomer.zone.empty()) newcomer.zone = dead.zone;
  }
  document.members.push_back(std::move(newcomer));
  return previous ? stage_remove(document, *previous) : ok;
}

Status update_member(Document& document, NodeId id, std::string_view address, std::string_view zone) {
  Member* const member = document.find(id);
  if (member == nullptr) return not_a_member();
  if (member->address.empty() && document.members.size() == 1 && !zone.empty()) {
    member->zone = zone;
    document.ring.zones[id] = zone;
  }
  const auto holder = member_at(document, address);
  if (member->address != address && holder && !document.given_up(*holder)) {
    return error(Errc::conflict, "another member of the cluster has the address {}; this node was at {}", address,
                 member->address);
  }
  member->address = address;
  return ok;
}

Status stage_leave(Document& document, NodeId id) { return stage_exit(document, id, MemberState::leaving); }

Status stage_remove(Document& document, NodeId id) { return stage_exit(document, id, MemberState::removing); }

Status stage_replace(Document& document, NodeId old_id, NodeId new_id) {
  Member* const newcomer = document.find(new_id);
  const Member* const old = document.find(old_id);
  if (newcomer == nullptr || old == nullptr) return error(Errc::not_found, "one of the two nodes has left the cluster");
  if (newcomer->state != MemberState::joining || has_data(document, new_id)) {
    return error(Errc::conflict, "{} is already in the ring; a replacement must be a node that has just joined",
                 newcomer->address);
  }
  if (!owns_in(document.ring, old_id)) return error(Errc::conflict, "{} owns no partitions to take over", old->address);
  newcomer->replaces = old_id;
  return stage_leave(document, old_id);
}

Result<Ring> plan_ring(const Document& document, std::optional<std::uint32_t> partitions) {
  Ring from = document.ring;
  if (document.change) {
    const Ring& target = document.change->target;
    const bool doomed = std::ranges::any_of(target.owners, [&](NodeId owner) { return document.given_up(owner); });
    if (partitions && *partitions != target.owners.size()) {
      return error(Errc::conflict, "a ring change is under way; wait for it before changing the number of partitions");
    }
    if (!doomed || document.change->stage != ChangeStage::copying) return target;
    partitions = static_cast<std::uint32_t>(target.owners.size());
    from.n_vals = target.n_vals;
  }
  const std::uint32_t count = partitions.value_or(static_cast<std::uint32_t>(from.owners.size()));
  TRY(check_partition_count(count));
  std::vector<Member> nodes;
  std::ranges::copy_if(document.members, std::back_inserter(nodes), stays);
  if (nodes.empty()) return error(Errc::conflict, "no node would be left in the ring");
  if (nodes.size() > count) {
    return error(Errc::conflict, "{} nodes need more than {} partitions; give --partitions", nodes.size(), count);
  }
  return claim(from, nodes, count);
}

void begin_change(Document& document, Ring target) {
  const bool under_way = document.change && document.change->target == target;
  if (under_way || (!document.change && target == document.ring)) return;
  document.change = RingChange{std::move(target), ChangeStage::copying};
  document.fence = document.epoch;
}

bool is_departing(const Document& document, const Member& member) {
  return member.state == MemberState::leaving && !has_data(document, member.id);
}

void release(Document& document, NodeId id) {
  const Member* const member = document.find(id);
  if (member != nullptr && is_departing(document, *member)) std::erase(document.members, Member(*member));
}

void advance_change(Document& document, std::uint64_t fence) {
  if (!document.change || document.fence != fence) return;
  document.fence = document.epoch;
  if (document.change->stage == ChangeStage::copying) {
    document.change->stage = ChangeStage::switching;
  } else {
    finish_change(document, std::move(document.change->target));
  }
}

}  // namespace dendro
