// A node with all that it needs to run in this process.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "coordinator/node.h"
#include "http/message/url.h"

namespace dendro {

struct HostOptions {
  std::filesystem::path data;
  Endpoint listen;
  NodeOptions node;  // Its address is filled in from `listen`.
  std::size_t threads = 1;
  bool salvage = false;  // Copies what is sound into a new database first. For a start after Errc::corrupt.
};

class Host {
 public:
  // Takes the port and the folder, and starts the threads. `ready` runs once, on one of them: when the node serves, or
  // with the reason why it never will. Ignore SIGPIPE first.
  static Result<std::unique_ptr<Host>> start(const HostOptions& options, std::function<void(Status)> ready);
  // Closes the port, gives the requests under way limits::drain_timeout, and stops.
  ~Host();

 private:
  struct Parts;
  Host();
  std::unique_ptr<Parts> parts_;
};

}  // namespace dendro
