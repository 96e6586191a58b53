// The route table as OpenAPI.
#include <algorithm>
#include <cctype>
#include <sstream>

#include "base/text.h"
#include "base/version.h"
#include "formats/admin/operation_json.h"
#include "formats/text/json.h"
#include "http/routes/admin/monitoring.h"
#include "http/routes/router.h"

namespace dendro {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

// What the right is needed on.
std::string_view subject_of(const Route& route) {
  if (route.traits.check == Check::handler) return "request";
  return name_of(route.traits.check == Check::path ? realm_in_pattern(route.pattern) : Realm::cluster);
}

std::string needs_of(const Route& route) {
  if (route.right == Right::none) return is_public(route) ? "Needs no token." : "Needs any valid token.";
  if (route.traits.check == Check::handler) {
    return fmt::format("Needs the right `{}` on whatever it touches or lists.", name_of(route.right));
  }
  return fmt::format("Needs the right `{}` on the {}.", name_of(route.right), subject_of(route));
}

Json parameters_of(const Route& route) {
  const Json text{{"type", "string"}};
  Json list = Json::array();
  for (const std::string& segment : split(route.pattern, '/')) {
    if (!segment.starts_with('{')) continue;
    list.push_back(
        {{"name", segment.substr(1, segment.size() - 2)}, {"in", "path"}, {"required", true}, {"schema", text}});
  }
  std::vector<Parameter> parameters(route.traits.parameters.begin(), route.traits.parameters.end());
  for (const Parameter& shared : operation_parameters()) {
    if (route.traits.is_operation && std::ranges::count(parameters, shared.name, &Parameter::name) == 0)
      parameters.push_back(shared);
  }
  for (const Parameter& parameter : parameters) {
    const Json schema = parameter.kind == Parameter::Kind::repeated  ? Json{{"type", "array"}, {"items", text}}
                        : parameter.kind == Parameter::Kind::boolean ? Json{{"type", "boolean"}}
                                                                     : text;
    list.push_back({{"name", parameter.name}, {"in", "query"}, {"description", parameter.help}, {"schema", schema}});
  }
  return list;
}

Json describe(const Route& route) {
  const std::vector<std::string> segments = split(route.pattern, '/');
  std::string id = lower_case(route.method);
  for (const std::string& segment : segments) {
    id += segment.starts_with('{') ? "_by_" + segment.substr(1, segment.size() - 2) : "_" + segment;
  }
  Json operation{{"operationId", id},
                 {"summary", route.summary},
                 {"description", needs_of(route)},
                 {"tags", Json::array({segments.empty() ? "root" : segments.front()})},
                 {"parameters", parameters_of(route)},
                 {"x-right", name_of(route.right)},
                 {"x-right-on", subject_of(route)}};
  operation["responses"]["2XX"]["description"] = "Done";
  operation["responses"]["default"]["$ref"] = "#/components/responses/error";
  for (const std::string& type : split(route.traits.body, ','))
    operation["requestBody"]["content"][type] = Json::object();
  if (is_public(route)) operation["security"] = Json::array();
  return operation;
}

}  // namespace

std::string describe_routes(const Routes& routes) {
  Json api = Json::parse(R"({
    "openapi": "3.0.3",
    "info": {
      "title": "Dendro",
      "description": "A replicated key-value store for objects and sensor data. Every GET also answers HEAD.",
      "license": {"name": "Apache-2.0"}
    },
    "security": [{"bearer": []}, {"basic": []}],
    "components": {
      "securitySchemes": {
        "bearer": {"type": "http", "scheme": "bearer"},
        "basic": {"type": "http", "scheme": "basic", "description": "The token is the password, with any user name"}
      },
      "responses": {
        "error": {
          "description": "The cause, in words. After a 429 or a 503, wait for Retry-After seconds and try again",
          "content": {"text/plain": {}, "application/json": {}}
        }
      }
    }
  })");
  api["info"]["version"] = program_version();
  for (const Route& route : routes) api["paths"][route.pattern][lower_case(route.method)] = describe(route);
  return json_line(api);
}

}  // namespace dendro
