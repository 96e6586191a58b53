// An object's metadata, indexes and links, as the headers of a request or a reply.
#pragma once

#include <functional>

#include "net/message/headers.h"
#include "service/objects/conditions.h"
#include "service/objects/content.h"
#include "storage/object/object.h"

namespace dendro {

inline constexpr std::string_view context_header = "X-Riak-Vclock";
// In reply to a listing with `encoding=url`, which other servers pass over.
inline constexpr std::string_view name_encoding_header = "X-Dendro-Encoding";

// How paths name keys: "/buckets/B/keys/K", or "/riak/B/K".
enum class Dialect : std::uint8_t { current, legacy };

Result<Conditions> conditions_in(const Headers& headers, bool writes);
// All but the value.
Result<NewContent> content_in(const Headers& headers, Dialect dialect);

// Passes `add` all the headers of `content` but its type. In a part of a multipart body, each term has a line.
void describe(const Content& content, std::string_view bucket, Dialect dialect, bool as_part,
              const std::function<void(std::string_view name, std::string_view value)>& add);

// The text of an X-Riak-Vclock. No text is no context.
std::string context_text(const VersionVector& clock);
Result<std::optional<VersionVector>> parse_context(std::string_view text);

}  // namespace dendro
