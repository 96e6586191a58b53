// The JSON of the batch route.
#pragma once

#include <array>

#include "service/objects/objects.h"

namespace dendro {

struct BatchItem {
  Key key;
  Content content;  // Of a put.
  Basis basis;      // Of a put or a deletion.
};

enum class BatchVerb : std::uint8_t { put, remove, get };
inline constexpr std::array<std::string_view, 3> batch_verb_names{"put", "delete", "get"};

// By BatchVerb. Empty for a list that the request does not have.
using BatchLists = std::array<std::optional<std::vector<BatchItem>>, batch_verb_names.size()>;

// The error names the item at fault. `url_encoded` says that keys are percent-encoded.
Result<BatchLists> parse_batch(std::string& body, const BucketId& bucket, bool url_encoded);

// Of all but its value.
std::size_t metadata_bytes(const Content& content);

// Appends the JSON members that show a live object: its context, its entity tag and its siblings.
void append_object_members(std::string& out, const Object& object);

}  // namespace dendro
