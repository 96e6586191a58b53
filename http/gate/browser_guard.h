// Keeps web pages from using a node through their visitor's browser.
#pragma once

#include <string>
#include <vector>

#include "http/server/exchange.h"

namespace dendro {

struct BrowserGuard {
  bool open = true;                  // The node has no access control, so it must know its own names.
  std::uint16_t port = 0;            // That it listens on.
  std::vector<std::string> hosts;    // Its names, besides localhost and IP addresses.
  std::vector<std::string> origins;  // The pages that may call it. "*" is all.

  // False if it has answered: with a refusal, or to a preflight of CORS.
  bool admit(Exchange& exchange) const;
};

}  // namespace dendro
