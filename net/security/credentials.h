#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/security/tls.h"

namespace dendro {

// How a node knows its peers and its administrator, and is known to them. By default it is open, and has no TLS.
struct Credentials {
  // It accepts all of them, and proves the first to its peers. So a secret can be changed one node at a time.
  std::vector<std::string> secrets;
  // Both or neither.
  std::unique_ptr<TlsServer> tls;
  std::optional<TlsClient> tls_to_peers;
};

}  // namespace dendro
