// What the files with Riak's routes share. add_object_routes adds those that are declared here.
#pragma once

#include <array>

#include "http/routes/route.h"

namespace dendro {

inline constexpr std::array<const char*, 2> bucket_patterns{"/buckets/{bucket}", "/types/{type}/buckets/{bucket}"};
inline constexpr const char* legacy_bucket_pattern = "/riak/{bucket}";

// The bucket that "{type}" and "{bucket}" name, if that type exists; and a key in it.
Result<BucketId> bucket_in_path(const Context& context);
Result<Key> key_in_bucket(const Context& context, std::string_view name);

// Riak's `timeout` parameter. Empty if it is absent or zero.
Result<std::optional<Duration>> parse_timeout(const Query& query);
// That, and the quorums.
Result<CallOptions> parse_call_options(const Query& query);

void add_batch_routes(Routes& routes);
void add_discovery_routes(Routes& routes);
void add_index_routes(Routes& routes);
void add_listing_routes(Routes& routes);

}  // namespace dendro
