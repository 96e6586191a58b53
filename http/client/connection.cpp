#include "http/client/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/limits_http.h"

namespace dendro {
namespace {

// The events that came, which are none after the timeout.
int wait_for(const Descriptor& socket, short events, std::chrono::milliseconds timeout) {
  pollfd entry{.fd = socket.get(), .events = events};
  while (poll(&entry, 1, static_cast<int>(timeout.count())) < 0 && errno == EINTR) {
  }
  return entry.revents;
}

// Sets errno if it fails.
bool connect_within(const Descriptor& socket, const SocketAddress& address, std::chrono::milliseconds timeout) {
  if (connect(socket.get(), address.get(), address.size) != 0 && errno != EINPROGRESS) return false;
  int failure = ETIMEDOUT;
  socklen_t size = sizeof failure;
  if (wait_for(socket, POLLOUT, timeout) != 0) getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &failure, &size);
  errno = failure;
  return failure == 0;
}

}  // namespace

Result<std::unique_ptr<ClientConnection>> ClientConnection::open(const Endpoint& node, const ClientOptions& options) {
  TRY_ASSIGN(const auto addresses, resolve(node));
  std::string reason;
  for (const SocketAddress& address : addresses) {
    Descriptor socket(::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (socket && connect_within(socket, address, options.connect_timeout)) {
      const int on = 1;
      setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      return std::make_unique<ClientConnection>(std::move(socket), node.text(), options.stall_timeout);
    }
    if (reason.empty()) reason = system_message();
  }
  return error(Errc::unavailable, "cannot connect: {}", reason);
}

bool ClientConnection::reusable() const {
  return parser_.done() && parser_.head().keep_alive && unparsed_.empty() && wait_for(socket_, POLLIN, {}) == 0;
}

Result<Reply> ClientConnection::exchange(const ClientRequest& request, const Client::Sink& sink) {
  parser_.reset(request.method == "HEAD" ? MessageParser::Kind::response_to_head : MessageParser::Kind::response);
  TRY(send(request));
  Reply reply;
  while (!parser_.head_done()) TRY(advance(reply.body));
  reply.status = parser_.head().status;
  reply.headers = parser_.head().headers;
  while (!parser_.done()) {
    TRY(advance(reply.body));
    if (sink && reply.succeeded() && !reply.body.empty()) {
      TRY(sink(reply.body));
      reply.body.clear();
    }
  }
  return reply;
}

// Stops early if the server answers early, as it does to refuse a body.
Status ClientConnection::send(const ClientRequest& request) {
  std::string head = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\n", request.method, request.target, host_);
  for (const auto& [name, value] : request.headers) append_header(head, name, value);
  if (!request.body.empty() || request.method == "PUT" || request.method == "POST") {
    append_header(head, "Content-Length", std::to_string(request.body.size()));
  }
  head += "\r\n";

  std::array<std::string_view, 2> parts{head, request.body};
  while (true) {
    std::array<iovec, 2> vectors{
        {{const_cast<char*>(parts[0].data()), parts[0].size()}, {const_cast<char*>(parts[1].data()), parts[1].size()}}};
    const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = vectors.size()};
    const ssize_t sent = sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return ok;  // Reading will tell why.
    const std::size_t count = std::max<ssize_t>(sent, 0);
    const std::size_t of_head = std::min(count, parts[0].size());
    parts[0].remove_prefix(of_head);
    parts[1].remove_prefix(count - of_head);
    if (parts[0].empty() && parts[1].empty()) return ok;
    const int events = wait_for(socket_, POLLIN | POLLOUT, stall_timeout_);
    if (events == 0) return stalled();
    if ((events & POLLIN) != 0) {
      shutdown(socket_.get(), SHUT_WR);  // So that no later request can be taken for the rest of this one.
      return ok;
    }
  }
}

Status ClientConnection::advance(std::string& body) {
  TRY_ASSIGN(const std::size_t used, parser_.feed(unparsed_, body));
  unparsed_.remove_prefix(used);
  if (used > 0) return ok;

  buffer_.resize(limits::unread_bytes);
  const std::size_t kept = unparsed_.size();
  if (kept > 0) std::memmove(buffer_.data(), unparsed_.data(), kept);
  if (wait_for(socket_, POLLIN, stall_timeout_) == 0) return stalled();
  const ssize_t size = recv(socket_.get(), buffer_.data() + kept, buffer_.size() - kept, 0);
  unparsed_ = {buffer_.data(), kept + std::max<ssize_t>(size, 0)};
  if (size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR))) return ok;
  const std::string reason = size < 0 ? system_message() : "the connection was closed";
  if (size == 0 && parser_.head_done() && parser_.end_of_input()) return ok;
  return error(Errc::unknown, "{}: {}", parser_.head_done() ? "the reply was cut off" : "no reply came", reason);
}

Error ClientConnection::stalled() const {
  return error(Errc::unknown, "no answer for {} s", std::chrono::duration<double>(stall_timeout_).count());
}

}  // namespace dendro
