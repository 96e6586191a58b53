// Dropping a company or a table is one change of the document, which hides the bucket of its data and gives its name to
// another. So it takes no room, and bringing it back copies nothing. All of this is of format level 2.
#pragma once

#include "coordinator/coordinator.h"
#include "vnode/background.h"

namespace dendro {

// True for a table that is defined, and for a company that has readings, settings, marks or a grant that names it.
Task<Result<bool>> is_in_use(Coordinator& coordinator, const BucketId& owner);
// Of a company or a table: its readings or its records.
Task<Result<std::uint64_t>> count_held(Coordinator& coordinator, const BucketId& owner);
// The hidden buckets of an owner, the last to be dropped first.
std::vector<BucketId> dropped_buckets(const Document& document, const BucketId& owner);

// Each is harmless to repeat.
Task<Status> hide_bucket(Coordinator& coordinator, const BucketId& bucket, std::int64_t until, std::uint64_t count);
// Errc::conflict if its name is in use again, or it has been destroyed.
Task<Status> bring_back(Coordinator& coordinator, const BucketId& bucket, bool dry_run);
// Erases a hidden bucket, with its marks and its steps.
Task<Status> destroy_hidden(Coordinator& coordinator, const BucketId& bucket);

// Destroys what can no longer be brought back, and what writes have left behind a drop. It acts on the node that leads.
BackgroundJob dropped_data_job(Coordinator& coordinator);

}  // namespace dendro
