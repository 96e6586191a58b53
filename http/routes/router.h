#pragma once

#include "http/routes/route.h"

namespace dendro {

// True if it needs no token.
inline bool is_public(const Route& route) { return route.right == Right::none && route.traits.check != Check::handler; }
// What Check::path asks about, for a route and for a request to it.
Realm realm_in_pattern(std::string_view pattern);
Resource resource_in_path(const Context& context);

// Finds each request's route, and answers those that have none. Any loop may use it.
class Router {
 public:
  explicit Router(Routes routes);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;

  const Routes& routes() const { return routes_; }
  // Fills in the context's captures and query. Null if it has answered instead.
  const Route* resolve(Context& context) const;

 private:
  // The routes that share a pattern.
  struct Pattern {
    std::vector<std::string_view> segments;
    std::vector<const Route*> routes;
  };

  Routes routes_;
  std::vector<Pattern> resources_;  // The more literal ones first.
};

}  // namespace dendro
