#include "net/client/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <cerrno>

#include "base/limits_http.h"
#include "net/message/alterations.h"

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

void state_what_is_fragile(std::string& head, const ClientRequest& request) {
  constexpr std::size_t repeated_path_bytes = limits::head_bytes / 4;
  const std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
  if (is_fragile_path(path) && path.size() <= repeated_path_bytes) append_header(head, sent_path_header, path);
  const auto fragile =
      std::ranges::count_if(request.headers, [](const auto& header) { return is_fragile_name(header.first); });
  if (fragile > 0) append_header(head, sent_fragile_header, std::to_string(fragile));
}

}  // namespace

Result<std::unique_ptr<ClientConnection>> ClientConnection::open(const Endpoint& node,
                                                                 const std::optional<TlsClient>& tls,
                                                                 const ClientOptions& options) {
  TRY_ASSIGN(const auto addresses, resolve(node));
  std::string reason;
  for (const SocketAddress& address : addresses) {
    Descriptor socket(::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (socket && connect_within(socket, address, options.connect_timeout)) {
      const int on = 1;
      setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      auto connection = std::make_unique<ClientConnection>(std::move(socket), node.text(), options);
      const Status secured = tls ? connection->shake_hands(tls->connect(node.host), options.connect_timeout) : ok;
      if (secured) return connection;
      const bool untrusted = secured.error().code == Errc::forbidden && options.ca_file.empty();
      return error(Errc::unavailable, "{}{}", secured.error().message,
                   untrusted ? "; give its authority's certificate with --ca-file or DENDRO_CA_FILE" : "");
    }
    if (reason.empty()) reason = system_message();
  }
  return error(Errc::unavailable, "cannot connect: {}", reason);
}

Status ClientConnection::shake_hands(std::unique_ptr<TlsSession> session, std::chrono::milliseconds timeout) {
  tls_ = std::move(session);
  TRY(tls_->receive({}, input_, sealed_));
  while (!tls_->established()) {
    TRY(transmit(std::exchange(sealed_, {})));
    if (wait_for(socket_, POLLIN, timeout) == 0) return error(Errc::unavailable, "it did not answer in time");
    TRY_ASSIGN(const bool more, receive());
    if (!more) return error(Errc::unavailable, "it closed the connection");
  }
  return ok;
}

bool ClientConnection::reusable() const {
  return parser_.done() && parser_.head().keep_alive && unparsed_.empty() && wait_for(socket_, POLLIN, {}) == 0;
}

Result<Reply> ClientConnection::exchange(std::string_view prefix, const ClientRequest& request,
                                         const Client::Sink& sink) {
  parser_.reset(request.method == "HEAD" ? MessageParser::Kind::response_to_head : MessageParser::Kind::response);
  TRY(send(prefix, request));
  Reply reply{.request_bytes = request.body.size()};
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
Status ClientConnection::send(std::string_view prefix, const ClientRequest& request) {
  std::string head = fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\n", request.method, prefix, request.target, host_);
  if (!token_.empty()) append_header(head, "Authorization", "Bearer " + token_);
  for (const auto& [name, value] : request.headers) append_header(head, name, value);
  state_what_is_fragile(head, request);
  if (!request.body.empty() || request.method == "PUT" || request.method == "POST") {
    append_header(head, "Content-Length", std::to_string(request.body.size()));
  }
  head += "\r\n";

  // A small body leaves with the head.
  const std::string_view first = request.body.substr(0, limits::inline_value_bytes);
  std::string_view rest = request.body.substr(first.size());
  for (std::string_view piece = head.append(first); !piece.empty(); rest.remove_prefix(piece.size())) {
    if (tls_) TRY(tls_->send(piece, sealed_));
    const std::string sealed = std::exchange(sealed_, {});
    TRY_ASSIGN(const bool taken, transmit(tls_ ? sealed : piece));
    if (!taken) {
      shutdown(socket_.get(), SHUT_WR);  // So that no later request can be taken for the rest of this one.
      break;
    }
    piece = rest.substr(0, limits::unread_bytes);
  }
  return ok;
}

Result<bool> ClientConnection::transmit(std::string_view bytes) {
  while (true) {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;  // Reading will tell why.
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
    if (bytes.empty()) return true;
    const int events = wait_for(socket_, POLLIN | POLLOUT, stall_timeout_);
    if (events == 0) return stalled();
    if ((events & POLLIN) == 0) continue;
    // TLS has messages of its own, which are no answer.
    if (const auto more = receive(); !more || !*more || !unparsed_.empty()) return false;
  }
}

Result<bool> ClientConnection::receive() {
  buffer_.resize(limits::unread_bytes);
  const ssize_t size = recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
  if (size < 0 && errno != EAGAIN && errno != EINTR) return Error{Errc::unknown, system_message()};
  if (size <= 0) return size < 0;
  const std::string_view arrived(buffer_.data(), size);
  input_.erase(0, input_.size() - unparsed_.size());
  if (!tls_) input_.append(arrived);
  const Status opened = tls_ ? tls_->receive(arrived, input_, sealed_) : ok;
  unparsed_ = input_;
  TRY(opened);
  return true;
}

Status ClientConnection::advance(std::string& body) {
  TRY_ASSIGN(const std::size_t used, parser_.feed(unparsed_, body));
  unparsed_.remove_prefix(used);
  if (used > 0) return ok;

  if (wait_for(socket_, POLLIN, stall_timeout_) == 0) return stalled();
  const Result<bool> more = receive();
  if (more && (*more || (parser_.head_done() && parser_.end_of_input()))) return ok;
  return error(Errc::unknown, "{}: {}", parser_.head_done() ? "the reply was cut off" : "no reply came",
               more ? "the connection was closed" : more.error().message);
}

Error ClientConnection::stalled() const {
  return error(Errc::unknown, "no answer for {} s", std::chrono::duration<double>(stall_timeout_).count());
}

}  // namespace dendro
