// What the files with Riak's routes share. add_object_routes adds those that are declared here.
#pragma once

#include <array>

#include "http/routes/route.h"

namespace dendro {

inline constexpr std::array<const char*, 2> bucket_patterns{"/buckets/{bucket}", "/types/{type}/buckets/{bucket}"};
inline constexpr const char* legacy_bucket_pattern = "/riak/{bucket}";

// The JSON object of the effective properties of a bucket, or with an empty name of a type.
std::string properties_text(const Context& context, const BucketId& bucket);

// Fails unless the caller may read the cluster, or has some right to a bucket of the type.
Status require_part_in_type(const Context& context, std::string_view type);

void add_batch_routes(Routes& routes);
void add_discovery_routes(Routes& routes);
void add_index_routes(Routes& routes);
void add_listing_routes(Routes& routes);

}  // namespace dendro
