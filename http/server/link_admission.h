#pragma once

#include <span>
#include <string>

#include "http/server/connection.h"

namespace dendro {

bool asks_for_link(const MessageHead& request);

// The side that accepts, for one connection.
class LinkAdmission {
 public:
  // Answers a request that asks for a link. True if the link has begun, and false if the response is an ordinary one.
  bool answer(Connection& connection, std::span<const std::string> secrets);

 private:
  std::string challenge_;
};

}  // namespace dendro
