#pragma once

#include "formats/text/json_tree.h"
#include "service/memory_share.h"

namespace dendro {

// A request's body, which is JSON whatever its Content-Type. No body is an empty object.
class JsonBody {
 public:
  explicit JsonBody(Context& context) : context_(context), share_(context) {}
  // The tree lasts as long as this does.
  Task<Result<const JsonNode*>> read();

 private:
  Context& context_;
  BufferShare share_;
  JsonParser parser_;
};

}  // namespace dendro
