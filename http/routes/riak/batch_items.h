#pragma once

#include "service/objects/batch.h"

namespace dendro {

// The JSON of the batch route.

// The error names the item at fault. `url_encoded` says that keys are percent-encoded.
Result<service::BatchLists> parse_batch(std::string& body, const BucketId& bucket, bool url_encoded);
// The outcome of each item.
std::string batch_reply(const service::BatchLists& lists, bool url_encoded);

}  // namespace dendro
