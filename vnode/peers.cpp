#include "vnode/peers.h"

#include <algorithm>
#include <vector>

#include "base/limits.h"

namespace dendro {
namespace {

constexpr std::size_t links_remembered = 16 * limits::members_max;

}  // namespace

const std::shared_ptr<const Topology>& Peers::topology() {
  if ((topology_ ? topology_->document().epoch : 0) == view_.epoch()) return topology_;
  topology_ = view_.topology();
  const Document& document = topology_->document();
  std::erase_if(peers_, [&](const auto& peer) { return document.find(peer.first) == nullptr; });
  for (const Member& member : document.members) {
    if (member.id == view_.self()) continue;
    peers_.try_emplace(member.id, Peer{.heard_at = now_, .pinged_at = now_}).first->second.address = member.address;
  }
  return topology_;
}

bool Peers::up(NodeId node) const {
  const auto found = peers_.find(node);
  return found == peers_.end() ? node == view_.self() : !found->second.down;
}

std::string Peers::name(NodeId node) const {
  if (node == NodeId{}) return addressee_;
  const Member* const member = topology_ ? topology_->document().find(node) : nullptr;
  return member == nullptr ? "a former member" : member->address;
}

void Peers::tick() {
  ++now_;
  topology();
  std::vector<NodeId> silent;
  for (auto& [node, peer] : peers_) {
    if (!peer.down && now_ - peer.heard_at > ticks(timing_.down_after)) {
      peer.down = true;
      silent.push_back(node);
    }
    if (now_ - std::max(peer.heard_at, peer.pinged_at) >= ticks(timing_.ping_after)) ping(node, peer);
  }
  const auto overdue = [&](const Call& call) {
    return call.deadline <= now_ || std::ranges::count(silent, call.to) > 0;
  };
  fail_calls(overdue, Errc::unknown, "does not answer");
  loop_.after(timing_.tick, [this] { tick(); });
}

void Peers::ping(NodeId node, Peer& peer) {
  peer.pinged_at = now_;
  send(peer.address, open_call(node, MessageType::ping, 0, [](const Result<std::string_view>& /*reply*/) {}), {});
}

RequestHeader Peers::open_call(NodeId to, MessageType type, std::uint64_t fence, Callback callback) {
  Duration timeout = type == MessageType::pull ? timing_.pull : timing_.call;
  if (type == MessageType::ping || (to != NodeId{} && !up(to))) timeout = timing_.down_after / 2;
  calls_.emplace(next_call_, Call{to, now_ + ticks(timeout) + 1, std::move(callback)});
  return {.type = type,
          .call = next_call_++,
          .from = view_.self(),
          .to = to,
          .epoch = topology_ ? topology_->document().epoch : 0,
          .fence = fence};
}

void Peers::send(const std::string& address, const RequestHeader& header, std::string_view body) {
  write_header(header, header_);
  if (header_.size() + body.size() > limits::frame_bytes) {
    finish(header.call, error(Errc::too_large, "a message of {} bytes is too large to send", body.size()));
  } else if (!network_.send(address, header_, body)) {
    finish(header.call, error(Errc::unavailable, "{} is overloaded", address));
  }
}

void Peers::call(NodeId to, MessageType type, std::uint64_t fence, std::string_view body, Callback callback) {
  topology();
  const RequestHeader header = open_call(to, type, fence, std::move(callback));
  if (to == view_.self()) {
    dispatch({header, std::nullopt}, body);
  } else if (const auto found = peers_.find(to); found != peers_.end()) {
    send(found->second.address, header, body);
  } else {
    finish(header.call, error(Errc::stale_epoch, "the node has left the cluster"));
  }
}

void Peers::call(const std::string& address, MessageType type, std::string_view body, Callback callback) {
  addressee_ = address;
  send(address, open_call(NodeId{}, type, 0, std::move(callback)), body);
}

void Peers::finish(std::uint64_t call, const Result<std::string_view>& reply) {
  if (auto entry = calls_.extract(call)) entry.mapped().callback(reply);
}

void Peers::fail_calls(const std::function<bool(const Call&)>& chosen, Errc code, std::string_view what) {
  std::map<std::uint64_t, NodeId> failed;
  for (const auto& [id, call] : calls_) {
    if (chosen(call)) failed.emplace(id, call.to);
  }
  for (const auto& [id, to] : failed) finish(id, error(code, "{} {}", name(to), what));
}

void Peers::on_reply(std::string_view frame) {
  const auto header = take_reply_header(frame);
  const auto found = header ? calls_.find(header->call) : calls_.end();
  if (found == calls_.end()) return;
  const NodeId from = found->second.to;
  // An epoch of zero comes from a node that has the member's address, but is not that member.
  if (const auto peer = peers_.find(from); peer != peers_.end() && header->epoch != 0) {
    peer->second.heard_at = now_;
    if (std::exchange(peer->second.down, false) && on_return) on_return(from);
    if (header->epoch != view_.epoch()) on_epoch_gap(from);
  }
  if (header->code == 0) {
    finish(header->call, frame);
  } else {
    finish(header->call, error(static_cast<Errc>(header->code), "{}", frame));
  }
}

void Peers::on_link_lost(const std::string& address, bool connected, std::string_view reason) {
  for (auto& [node, peer] : peers_) peer.down = peer.down || peer.address == address;
  const auto on_link = [&](const Call& call) { return call.to != view_.self() && name(call.to) == address; };
  fail_calls(on_link, connected ? Errc::unknown : Errc::unavailable, fmt::format("is down ({})", reason));
}

Status Peers::admit(const Incoming& incoming) {
  const RequestHeader& header = incoming.header;
  const Document& document = topology_->document();
  const bool open_to_all =
      header.type == MessageType::ping || header.type == MessageType::exchange || header.type == MessageType::join;
  if (!open_to_all && header.from != view_.self() && !peers_.contains(header.from)) {
    if (header.epoch > document.epoch) return error(Errc::stale_epoch, "the ring is changing");
    return not_a_member();
  }
  if (!is_fenced(header.type)) return ok;
  if (header.fence != document.fence) return error(Errc::stale_epoch, "the ring is changing");
  return view_.check_fence(header.fence);
}

void Peers::on_request(LinkId link, std::string_view frame) {
  const auto header = take_request_header(frame);
  if (!header) return;
  if (!topology() || (header->to != NodeId{} && header->to != view_.self())) {
    write_header(ReplyHeader{static_cast<std::uint8_t>(Errc::unavailable), header->call, 0}, header_);
    network_.reply(link, header_,
                   topology_ ? "another node now has that address" : "the node has not joined a cluster");
    return;
  }
  const Incoming incoming{*header, link};
  // A write must not run twice, nor after it was refused.
  if (header->type == MessageType::update || header->type == MessageType::apply) {
    std::uint64_t& last = last_writes_[link];
    if (header->call <= last) return respond(incoming, error(Errc::unknown, "a write came out of order"));
    last = header->call;
    if (last_writes_.size() > links_remembered) last_writes_.erase(last_writes_.begin());
  }
  if (const auto peer = peers_.find(header->from); peer != peers_.end()) {
    if (peer->second.down && peer->second.pinged_at != now_) ping(peer->first, peer->second);
    if (header->epoch > view_.epoch()) on_epoch_gap(header->from);
  }
  dispatch(incoming, frame);
}

void Peers::dispatch(const Incoming& incoming, std::string_view body) {
  if (incoming.header.type == MessageType::ping) return respond(incoming, std::string_view());
  if (const Status admitted = admit(incoming); !admitted) return respond(incoming, admitted.error());
  const auto handler = handlers_.find(incoming.header.type);
  if (handler == handlers_.end()) return respond(incoming, error(Errc::invalid, "the message is of an unknown type"));
  handler->second(incoming, body);
}

void Peers::respond(const Incoming& incoming, const Result<std::string_view>& reply) {
  if (!incoming.link) return finish(incoming.header.call, reply);
  if (reply && reply->size() + limits::kib > limits::frame_bytes) {
    return respond(incoming, error(Errc::too_large, "a reply of {} bytes is too large to send", reply->size()));
  }
  const auto code = static_cast<std::uint8_t>(reply ? Errc{} : reply.error().code);
  write_header(ReplyHeader{code, incoming.header.call, view_.epoch()}, header_);
  network_.reply(*incoming.link, header_, reply ? *reply : std::string_view(reply.error().message));
}

}  // namespace dendro
