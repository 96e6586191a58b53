#pragma once

#include "formats/text/json_writer.h"
#include "service/objects/batch.h"

namespace dendro {

// The JSON of the batch route.

// The error names the item at fault. `url_encoded` says that keys are percent-encoded. The body and the bucket must
// outlast the lists.
Result<service::BatchLists> parse_batch(std::string& body, const BucketId& bucket, bool url_encoded);

// Prints the outcome of each item, piece by piece.
class BatchReply {
 public:
  BatchReply(const service::BatchLists& lists, bool url_encoded) : lists_(lists), url_encoded_(url_encoded) {}

  // The view lasts until the next call.
  std::string_view next();
  bool ended() const { return verb_ == lists_.size(); }

 private:
  const service::BatchLists& lists_;
  bool url_encoded_;
  std::size_t verb_ = 0;
  std::size_t item_ = 0;
  std::string text_;
  JsonWriter json_{text_};
};

}  // namespace dendro
