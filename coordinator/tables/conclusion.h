#pragma once

#include "coordinator/tables/revision.h"

namespace dendro {

// Turns a draft that has all its cells into what is to be written. It fails if the record would break a limit, or be
// outside the writer's bounds. The draft is of no use afterwards.
Result<Revision> conclude(Draft& draft, const RecordChange& change, bool disputed);

}  // namespace dendro
