#include "base/version.h"

namespace dendro {

std::string_view program_version() { return DENDRO_VERSION; }

}  // namespace dendro
