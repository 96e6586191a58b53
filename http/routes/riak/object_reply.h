// Objects as Riak's protocol shows them.
#pragma once

#include "http/object_headers.h"
#include "http/routes/route.h"
#include "service/objects/conditions.h"

namespace dendro {

// "/buckets/B", or with the type if the request named one.
std::string bucket_path(const Context& context);

std::string_view content_type_of(const Sibling& sibling);

// 404, with the context of the tombstones if there are any.
void respond_not_found(Context& context, const std::optional<VersionVector>& tombstone);
// `status` with the one sibling, which may be a tombstone, or else 300 with them all.
void respond_with_object(Context& context, const Object& object, Dialect dialect, int status);

}  // namespace dendro
