#include "net/runtime/listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <chrono>

#include "base/limits_http.h"

namespace dendro {

namespace {

Error cannot_listen(const SocketAddress& address) {
  const bool in_use = errno == EADDRINUSE;
  const std::string reason = in_use ? "the port is in use by another process" : system_message();
  return error(in_use ? Errc::conflict : Errc::invalid, "cannot listen on {}: {}", address.endpoint().text(), reason);
}

}  // namespace

Result<Descriptor> bind_to(const SocketAddress& address) {
  Descriptor port(socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (!port || setsockopt(port.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(port.get(), address.get(), address.size) != 0)
    return cannot_listen(address);
  // Its connections inherit this. Else the kernel would hold megabytes for each client that does not read.
  setsockopt(port.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &limits::kernel_unsent_bytes, sizeof(int));
  return port;
}

Result<Descriptor> listen_on(const SocketAddress& address) {
  TRY_ASSIGN(Descriptor port, bind_to(address));
  if (listen(port.get(), SOMAXCONN) != 0) return cannot_listen(address);
  return port;
}

Listener::Listener(Descriptor listening, std::function<void(Descriptor)> accepted)
    : listening_(std::move(listening)), accepted_(std::move(accepted)), thread_([this] { run(); }) {}

Listener::~Listener() {
  shutdown(listening_.get(), SHUT_RDWR);  // Makes accept4() fail with EINVAL.
  thread_.join();
}

void Listener::run() {
  while (true) {
    Descriptor connection(accept4(listening_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (connection) {
      accepted_(std::move(connection));
    } else if (errno == EINVAL) {
      return;
    } else if (errno != ECONNABORTED && errno != EINTR) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Out of descriptors or memory, for now.
    }
  }
}

}  // namespace dendro
