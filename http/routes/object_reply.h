// Objects as Riak's protocol shows them.
#pragma once

#include "http/routes/route.h"

namespace dendro {

inline constexpr std::string_view context_header = "X-Riak-Vclock";

// Always 11 letters and digits.
std::string base62(std::uint64_t number);

// "/buckets/B", or with the type if the request named one.
std::string bucket_path(const Context& context);

// 404, with the context of the tombstones if there are any.
void respond_not_found(Context& context, const Object& object);
// `status` with the one value, 300 with the siblings, or 404.
void respond_with_object(Context& context, const Object& object, int status);
// 200 with the sibling that has this tag, or 404.
void respond_with_sibling(Context& context, const Object& object, std::string_view vtag);

}  // namespace dendro
