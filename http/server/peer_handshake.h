// How a link between nodes begins: as an HTTP request to upgrade. Where there is a secret, the first request draws a
// challenge, the second proves the secret, and the 101 proves it in turn. See docs/formats.md.
#pragma once

#include <span>
#include <string>

#include "http/server/connection.h"

namespace dendro {

inline constexpr std::string_view peer_protocol = "dendro-peer/1";

// The side that connects. Errc::forbidden means that the nodes disagree on the secret or the protocol.
Task<Status> ask_for_link(EventLoop& loop, Socket& socket, std::string address, std::span<const std::string> secrets);

bool asks_for_link(const Head& request);

// The side that accepts, for one connection.
class LinkAdmission {
 public:
  // Answers a request that asks for a link. True if the link has begun, and false if the response is an ordinary one.
  bool answer(Connection& connection, std::span<const std::string> secrets);

 private:
  std::string challenge_;
};

}  // namespace dendro
