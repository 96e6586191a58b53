#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace dendro {

// HOST:PORT. An IPv6 host is written in brackets, and kept without them.
struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  static Result<Endpoint> parse(std::string_view text);
  std::string text() const;
};

}  // namespace dendro
