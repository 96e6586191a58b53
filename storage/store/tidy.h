#pragma once

#include "storage/engine/engine.h"

namespace dendro {

// After a salvage any row may be missing, or be an older one. This drops the values that are no longer whole, and makes
// the parts and the indexes agree with the rest. Returns how many values it dropped.
//
// A head without its row in the ring index may be one that was reaped. With `replicated` it is dropped too, as the
// other replicas have it if it is not.
Result<std::uint64_t> tidy_salvaged(Engine& engine, bool replicated);

}  // namespace dendro
