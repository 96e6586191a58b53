#pragma once

#include <string>
#include <vector>

#include "coordinator/admin/admin.h"

namespace dendro {

// A printable sentence for each thing that a node, or the change under way, is waiting for.
std::vector<std::string> ring_waits(const RingStatus& status);

}  // namespace dendro
