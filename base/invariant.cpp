#include "base/invariant.h"

#include <fmt/core.h>

#include <cstdlib>

namespace dendro {

void invariant_failed(const char* condition, const char* file, int line) {
  fmt::print(stderr, "dendro: internal error at {}:{}: {} does not hold\n", file, line, condition);
  std::abort();
}

}  // namespace dendro
