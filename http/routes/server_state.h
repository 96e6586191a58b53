#pragma once

#include <array>
#include <deque>
#include <filesystem>
#include <functional>

#include "base/counters.h"
#include "http/routes/route.h"
#include "net/security/credentials.h"

namespace dendro {

// The requests that one loop has answered. Any thread may read it.
struct RequestCounts {
  std::array<std::atomic<std::uint64_t>, 600> by_status{};
};

// What a node knows of itself as a server. All loops share it.
struct ServerState {
  const Routes& routes;
  const Credentials& credentials;
  std::filesystem::path data;
  std::function<std::size_t()> connections;
  std::deque<Histogram> durations;   // One for each route.
  std::deque<RequestCounts> counts;  // One for each loop.
};

}  // namespace dendro
