#include <doctest/doctest.h>

#include <set>

#include "formats/text/json.h"
#include "http/routes/admin/monitoring.h"

namespace dendro {
namespace {

TEST_CASE("the API's description has each route of the table once, with its captures, and nothing else") {
  const Routes routes = all_routes();
  const Json paths = Json::parse(describe_routes(routes))["paths"];
  std::set<std::string> ids;
  for (const Json& methods : paths) {
    for (const Json& operation : methods) ids.insert(operation["operationId"].get<std::string>());
  }
  CHECK(ids.size() == routes.size());
  for (const Route& route : routes) {
    INFO(route.method, " ", route.pattern);
    std::string method(route.method);
    for (char& letter : method) letter += 'a' - 'A';
    const Json& operation = paths.at(route.pattern).at(method);
    CHECK_FALSE(route.summary.empty());
    CHECK(operation["x-right"] == name_of(route.right));
    std::string pattern = route.pattern;
    for (const Json& parameter : operation["parameters"]) {
      if (parameter["in"] == "path") pattern.erase(pattern.find('{' + parameter["name"].get<std::string>() + '}'), 1);
    }
    CHECK(pattern.find('{') == std::string::npos);
  }
}

TEST_CASE("JSON is refused for its depth, and not for brackets in its strings") {
  CHECK(parse_json(std::string(json_depth_max, '[') + std::string(json_depth_max, ']')));
  CHECK(parse_json(std::string(json_depth_max + 1, '[')).error().code == Errc::too_large);
  CHECK(parse_json(R"(["\")" + std::string(100, '[') + R"(\\"])"));
}

}  // namespace
}  // namespace dendro
