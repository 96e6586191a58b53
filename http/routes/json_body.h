#pragma once

#include "formats/text/json_tree.h"
#include "http/routes/route.h"

namespace dendro {

// A request's body, which is JSON whatever its Content-Type. No body is an empty object.
class JsonBody {
 public:
  explicit JsonBody(Context& context) : context_(context) {}
  // The tree lasts as long as this does.
  Task<Result<const JsonNode*>> read();

 private:
  Context& context_;
  JsonParser parser_;
};

}  // namespace dendro
