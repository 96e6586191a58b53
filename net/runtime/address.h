#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "base/descriptor.h"
#include "net/runtime/endpoint.h"

namespace dendro {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  bool is_loopback() const;
  bool is_wildcard() const;
  // In numbers.
  Endpoint endpoint() const;
};

// True for an IP address, and false for a name.
bool is_numeric_host(const std::string& host);
// True for "localhost" and for the addresses of loopback, with no lookup.
bool names_loopback(const std::string& host);

// At least one address, IPv4 first. Blocks if the host is a name.
Result<std::vector<SocketAddress>> resolve(const Endpoint& endpoint);

}  // namespace dendro
