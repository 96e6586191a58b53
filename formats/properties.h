// The settings of a bucket or a type, as the JSON of Riak's properties.
#pragma once

#include "coordinator/admin/admin.h"
#include "formats/text/json.h"

namespace dendro {

// `settings` are the effective ones.
Json properties_json(const BucketId& bucket, const BucketSettings& settings);

// Null unsets a property. Returns why it cannot be set, or null.
const char* set_property(BucketSettings& settings, const std::string& name, const Json& value);

}  // namespace dendro
