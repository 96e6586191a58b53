#include "net/peers/peer_links.h"

#include "base/await.h"
#include "base/bytes.h"
#include "base/limits_http.h"
#include "base/log.h"
#include "base/scope_exit.h"
#include "net/peers/peer_handshake.h"

namespace dendro {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint32_t);

void append_frame(std::string& out, std::string_view header, std::string_view body) {
  append_big_endian(out, static_cast<std::uint32_t>(header.size() + body.size()));
  out.append(header).append(body);
}

}  // namespace

bool PeerLinks::send(const std::string& address, std::string_view header, std::string_view body) {
  Outgoing& link = outgoing_[address];
  const std::size_t queued = link.socket != nullptr ? link.socket->unsent() : link.backlog.size();
  if (link.parting || queued >= limits::link_queue_bytes || header.size() + body.size() > limits::frame_bytes)
    return false;
  append_frame(link.socket != nullptr ? link.socket->output() : link.backlog, header, body);
  ++link.unanswered;
  if (!std::exchange(link.running, true)) loop_.post([this, address] { scope_.spawn(run(address)); });
  return true;
}

void PeerLinks::reply(LinkId link, std::string_view header, std::string_view body) {
  const auto found = incoming_.find(link);
  if (found == incoming_.end()) return;
  append_frame(found->second->output(), header, body);
  if (found->second->unsent() > limits::link_reply_bytes) incoming_.erase(found);  // receive() then ends it.
}

Task<> PeerLinks::serve(Socket& socket) {
  const LinkId link{++links_accepted_};
  incoming_[link] = &socket;
  const ScopeExit forget([&] { incoming_.erase(link); });
  if (leaving_) append_frame(socket.output(), {}, {});
  co_await receive(socket, link, nullptr);
}

void PeerLinks::say_goodbye() {
  if (std::exchange(leaving_, true)) return;
  for (const auto& [link, socket] : incoming_) append_frame(socket->output(), {}, {});
}

Task<> PeerLinks::run(std::string address) {
  Outgoing& link = outgoing_[address];
  if (link.retry_at > loop_.now()) co_await sleep(loop_, link.retry_at - loop_.now());
  const auto socket = co_await open(address);
  std::string reason;
  if (socket) {
    link.socket = socket->get();
    link.socket->output() += std::exchange(link.backlog, {});
    reason = co_await receive(*link.socket, {}, &link);
  } else {
    reason = socket.error().message;
  }
  // A node that is there, and will not have this one, would else look like one that is down.
  const bool refused = !socket && socket.error().code == Errc::forbidden;
  if (refused && reason != link.complaint) log_warning("no link to {}: {}", address, reason);
  link = Outgoing{.retry_at = loop_.now() + limits::link_retry_delay, .complaint = refused ? reason : ""};
  receiver_->on_link_lost(address, static_cast<bool>(socket), reason);
}

Task<Result<std::unique_ptr<Socket>>> PeerLinks::open(const std::string& address) {
  CO_TRY_ASSIGN(const Endpoint endpoint, Endpoint::parse(address));
  const auto look_up = [&] { return resolve(endpoint); };
  CO_TRY_ASSIGN(const auto addresses, co_await offload(loop_, workers_, Pool::lookup, look_up));
  std::optional<Error> failure;
  for (const SocketAddress& candidate : addresses) {
    const auto& tls = credentials_.tls_to_peers;
    auto socket = std::make_unique<Socket>(loop_, candidate, tls ? tls->connect(endpoint.host) : nullptr);
    const Status linked = co_await ask_for_link(loop_, *socket, address, credentials_.secrets);
    if (linked) co_return std::move(socket);
    if (!failure || linked.error().code == Errc::forbidden) failure = linked.error();
  }
  co_return *failure;
}

Task<std::string> PeerLinks::receive(Socket& socket, LinkId link, Outgoing* outgoing) {
  while (true) {
    const std::string_view input = socket.input();
    const std::size_t size = input.size() < length_bytes ? 0 : load_big_endian<std::uint32_t>(input);
    if (size > limits::frame_bytes) co_return fmt::format("it sent a frame of {} bytes, which is too large", size);
    // A peer that does not take its replies gets no more of them started.
    const bool backed_up = outgoing == nullptr && socket.unsent() >= limits::link_queue_bytes;
    if (input.size() >= length_bytes + size && !backed_up) {
      const std::string_view frame = input.substr(length_bytes, size);
      if (outgoing == nullptr) {
        receiver_->on_request(link, frame);
      } else if (frame.empty()) {
        outgoing->parting = true;
      } else {
        --outgoing->unanswered;
        receiver_->on_reply(frame);
      }
      socket.consume(length_bytes + size);
      continue;
    }
    if (outgoing != nullptr && outgoing->parting && outgoing->unanswered == 0) co_return "it has stopped";
    if (socket.ended()) co_return socket.why_ended();
    if (outgoing == nullptr && !incoming_.contains(link)) co_return "it does not read its replies";
    co_await socket.wait(Duration::max(), std::max(length_bytes + size, limits::unread_bytes));
  }
}

}  // namespace dendro
