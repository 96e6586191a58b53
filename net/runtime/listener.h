#pragma once

#include <functional>
#include <thread>

#include "net/runtime/address.h"

namespace dendro {

// Fails as listen_on() would, but connections are still refused.
Result<Descriptor> bind_to(const SocketAddress& address);
// Takes the port for itself: without SO_REUSEPORT, a second node on it is an error (Errc::conflict).
Result<Descriptor> listen_on(const SocketAddress& address);

// Accepts connections on a thread of its own until it is destroyed, which closes the port.
class Listener {
 public:
  Listener(Descriptor listening, std::function<void(Descriptor)> accepted);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

 private:
  void run();

  Descriptor listening_;
  std::function<void(Descriptor)> accepted_;
  std::thread thread_;
};

}  // namespace dendro
