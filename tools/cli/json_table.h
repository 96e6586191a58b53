#pragma once

#include <initializer_list>
#include <string>

#include "tools/cli/command.h"

namespace dendro {

// Prints a node's array of objects, or one object: as it is, or as a table of those members.
Result<Exit> print_objects(const std::string& reply, bool as_json, std::initializer_list<const char*> members);

}  // namespace dendro
