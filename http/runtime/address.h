#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "base/descriptor.h"
#include "http/message/url.h"

namespace dendro {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  bool is_loopback() const;
  // In numbers.
  Endpoint endpoint() const;
};

// At least one address, IPv4 first. Blocks if the host is a name.
Result<std::vector<SocketAddress>> resolve(const Endpoint& endpoint);

}  // namespace dendro
