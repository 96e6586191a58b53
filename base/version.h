#pragma once

#include <string_view>

namespace dendro {

// Such as "0.1.0". It has a source file to itself, so that a new version recompiles nothing else.
std::string_view program_version();

}  // namespace dendro
