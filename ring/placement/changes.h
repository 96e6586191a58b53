// Every edit that the cluster makes to its members and its ring. Each is given the next document, whose epoch is
// already counted up, and making it twice is harmless.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ring/document/document.h"

namespace dendro {

// Those who agree on the next document.
std::vector<NodeId> voters_of(const Document& document);
// The member with this HOST:PORT: the latest to join, if a dead one had it too.
Result<NodeId> member_at(const Document& document, std::string_view address);

// At the address of a member, the newcomer is that member's replacement: it could not listen there if the other did.
Status stage_join(Document& document, Member newcomer);
// Records where a member now listens. A zone is taken only from a founder that is alone, as it decides placement.
Status update_member(Document& document, NodeId id, std::string_view address, std::string_view zone);
Status stage_leave(Document& document, NodeId id);
Status stage_remove(Document& document, NodeId id);
Status stage_replace(Document& document, NodeId old_id, NodeId new_id);

// The ring that a rebalance leads to. That is the target of a change under way, unless this counts on a node that has
// since been given up and can still be abandoned.
Result<Ring> plan_ring(const Document& document, std::optional<std::uint32_t> partitions);
// Does nothing if there is nothing to change.
void begin_change(Document& document, Ring target);
// True for a leaving member that the ring no longer uses. It stays a member until it has handed off all that it holds.
bool is_departing(const Document& document, const Member& member);
void release(Document& document, NodeId id);
// Moves a change on from the stage that began at `fence`.
void advance_change(Document& document, std::uint64_t fence);

}  // namespace dendro
