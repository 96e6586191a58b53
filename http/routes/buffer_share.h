#pragma once

#include "http/routes/route.h"

namespace dendro {

// One request's share of limits::buffered_values_bytes, which it holds until it is destroyed.
class BufferShare {
 public:
  explicit BufferShare(Context& context) : context_(context) {}
  BufferShare(const BufferShare&) = delete;
  BufferShare& operator=(const BufferShare&) = delete;
  ~BufferShare();

  bool held() const { return bytes_ > 0; }
  // Errc::unavailable if the node has no room. A small value always fits, so that large ones cannot crowd it out.
  Status grow_to(std::size_t bytes);
  // Reads the request's whole body into `body`, within this share. `what` names it when it is past `limit`.
  Task<Status> read_body(std::string& body, std::size_t limit, const char* what);

 private:
  Context& context_;
  std::size_t bytes_ = 0;
};

}  // namespace dendro
