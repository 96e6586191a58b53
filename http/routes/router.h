#pragma once

#include "http/routes/route.h"

namespace dendro {

// Hands each request to its route, and answers those that have none. Any loop may use it.
class Router {
 public:
  explicit Router(Routes routes);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;

  Task<> handle(const Services& services, Workers& workers, Exchange& exchange) const;

 private:
  // The routes that share a pattern.
  struct Pattern {
    std::vector<std::string_view> segments;
    std::vector<const Route*> routes;
  };

  // Fills in the context's captures and query. Null if it has answered instead.
  const Route* resolve(Context& context) const;

  Routes routes_;
  std::vector<Pattern> resources_;  // The more literal ones first.
};

}  // namespace dendro
