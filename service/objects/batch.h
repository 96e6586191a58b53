// Many keys of one bucket in one request. Each succeeds or fails by itself.
#pragma once

#include <array>
#include <functional>

#include "service/objects/objects.h"

namespace dendro::service {

enum class BatchVerb : std::uint8_t { put, remove, get };
inline constexpr std::array batch_verbs{BatchVerb::put, BatchVerb::remove, BatchVerb::get};

struct BatchItem {
  Key key;
  NewContent content;  // Of a put.
  Basis basis;         // Of a put or a deletion.
  // If set, it gives the two above when the item's turn has come. They may take far more memory than their text.
  std::function<void(BatchItem&)> load;

  // What became of it.
  bool done = false;  // Of a read: together with others.
  Status outcome = ok;
  bool found = false;  // A read or a deletion met a live value.
  Object object;       // What a read found.
};

// By BatchVerb. Empty for a list that the request does not have.
using BatchLists = std::array<std::optional<std::vector<BatchItem>>, batch_verbs.size()>;

// Does the lists in the order of their verbs, and fills in each item's outcome. An item that fails holds up no other,
// and items with the same key are done in their order. If the call itself fails, nothing has been done.
Task<Status> run_batch(Session& session, const BucketId& bucket, BatchLists& lists, const Quorums& quorums);

// About how much more memory its lists of metadata take than their texts.
std::size_t unfolded_bytes(const Content& content);
// Of all but its value, as it is stored.
std::size_t metadata_bytes(const Content& content);

}  // namespace dendro::service
