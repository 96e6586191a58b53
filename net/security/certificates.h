// A cluster's own certificate authority, for those who have no other.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace dendro {

// Both are PEM.
struct Identity {
  std::string certificate;
  std::string key;
};

// It lasts 20 years.
Identity new_authority();
// For a server with these host names and IP addresses.
Result<Identity> issue_certificate(const Identity& authority, const std::vector<std::string>& hosts, int days);

}  // namespace dendro
