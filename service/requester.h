#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/runtime.h"
#include "base/task.h"

namespace dendro {

class MemoryShare;

// The far end of one request, as each protocol presents it. Used on one loop.
class Requester {
 public:
  virtual ~Requester() = default;

  // Appends the next piece of what it uploads to `out`: at least a byte. False, with nothing appended, at the end. The
  // client is held back while nobody reads. Fails if the upload is malformed, cut short or stalled.
  virtual Task<Result<bool>> read(std::string& out) = 0;
  // The size of the whole upload, if it has said so.
  virtual std::optional<std::uint64_t> announced_bytes() const = 0;
  // Reads the whole upload, and charges it to `share` if that is given. It is Errc::too_large past `limit`, as early
  // as that is known, and `what` then names it.
  Task<Status> read_all(std::string& body, std::size_t limit, const char* what, MemoryShare* share = nullptr);

  // True once the client has closed the connection, or just its sending half.
  virtual bool client_closed() const = 0;
  // The client's IP address.
  virtual std::string client() const = 0;
  // How long the answer has been waiting for the client to take any of it. Zero if it is not.
  virtual Duration stalled_for() const = 0;
  // Breaks the connection off, so that the present call, and each later one, fails. Any task of the loop may call it.
  virtual void drop(std::string_view reason) = 0;
};

}  // namespace dendro
