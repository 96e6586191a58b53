#pragma once

#include "storage/store/store.h"
#include "storage/store/usage_tally.h"

namespace dendro {

// What the store holds of the buckets in the range, with its tails. It waits for the disk only to count a single bucket
// for which the tally had no room.
Result<UsagePage> usage_page(Store& store, const UsageTally& tally, const UsageRange& range);

// Adds up to a page of the heads that begin with `prefix`, from the cursor on, to the tally and to the tree, if there
// is one. True once it is past the last.
Result<bool> add_heads(Cursor& cursor, std::string_view prefix, UsageTally& tally, DigestTree* tree);

}  // namespace dendro
