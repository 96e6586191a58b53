#pragma once

#include "base/result.h"

namespace dendro {

// The one reason to retire that is no failure: the node was asked to leave, and has handed off all that it held.
inline Error has_left() {
  return {Errc::not_a_member, "this node has left its cluster, and its folder can be deleted"};
}
inline bool is_departure(const Error& reason) { return reason.message == has_left().message; }

}  // namespace dendro
