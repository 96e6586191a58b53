#pragma once

#include <string>
#include <vector>

#include "storage/store/store.h"

namespace dendro {

struct BucketRange {
  std::string type;
  std::string prefix;
  std::string from;  // The least name.
  std::uint32_t names_max = 0;
  DENDRO_FIELDS(type, prefix, from, names_max)
};

// The first names in the range of the buckets that hold a value here, live or not, in order. Waits for the disk.
Result<std::vector<std::string>> bucket_page(Store& store, const BucketRange& range);

}  // namespace dendro
