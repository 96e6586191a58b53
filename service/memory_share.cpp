#include "service/memory_share.h"

#include <algorithm>

namespace dendro {

MemoryShare::~MemoryShare() {
  if (bytes_ == 0) return;
  of_node_ -= bytes_;
  if (of_token_ != nullptr) *of_token_ -= bytes_;
}

Status MemoryShare::grow_to(std::size_t bytes, std::size_t node_max) {
  if (bytes <= std::max(bytes_, limits::inline_value_bytes)) return ok;
  const std::size_t added = bytes - std::exchange(bytes_, bytes);
  const std::size_t of_node = of_node_ += added;
  if (of_token_ != nullptr && (*of_token_ += added) > limits::buffered_values_bytes / 2) {
    return error(Errc::unavailable, "this node is busy with too many large requests of this token");
  }
  if (of_node > node_max) return error(Errc::unavailable, "this node is busy with too many large requests");
  return ok;
}

}  // namespace dendro
