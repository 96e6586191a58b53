// A node with all that it needs to run in this process.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/limits_http.h"
#include "base/result.h"
#include "coordinator/node.h"
#include "http/gate/browser_guard.h"
#include "http/gate/request_log.h"
#include "net/runtime/address.h"
#include "net/security/credentials.h"

namespace dendro {

struct HostOptions {
  std::filesystem::path data;
  SocketAddress listen;
  NodeOptions node;
  std::size_t threads = 1;
  bool salvage = false;  // Copies what is sound into a new database first. For a start after Errc::corrupt.
  std::size_t connections = limits::connections_max;
  std::uint32_t token_rate = 0;  // For tokens that have none of their own. Zero is no limit.
  BrowserGuard guard;
  RequestLogOptions log;
};

class Host {
 public:
  // Takes the port and the folder, and starts the threads. `ready` runs once, on one of them: when the node serves, or
  // with the reason why it never will. Ignore SIGPIPE first. The first two arguments must outlive the host.
  static Result<std::unique_ptr<Host>> start(const HostOptions& options, const Credentials& credentials,
                                             std::function<void(Status)> ready);
  // Closes the port, gives the requests of clients and peers that are under way limits::drain_timeout, and stops.
  ~Host();

 private:
  struct Parts;
  Host(const HostOptions& options, const Credentials& credentials);
  std::unique_ptr<Parts> parts_;
};

}  // namespace dendro
