#include "http/routes/json_body.h"

#include "base/limits_tables.h"

namespace dendro {

Task<Result<const JsonNode*>> JsonBody::read() {
  std::string text;
  CO_TRY(co_await context_.session.read_all(text, limits::query_body_bytes, "the body"));
  const auto json = parser_.parse(text.empty() ? std::string_view("{}") : text);
  if (!json) co_return error(json.error().code, "the body is not JSON: {}", json.error().message);
  CO_TRY(context_.session.input().grow_for_work((*json)->extent * sizeof(JsonNode)));
  co_return json;
}

}  // namespace dendro
