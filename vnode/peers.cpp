#include "vnode/peers.h"

#include <algorithm>
#include <vector>

#include "base/limits.h"

namespace dendro {
namespace {

constexpr std::size_t links_remembered = 16 * limits::members_max;
// A link that was found slow must carry this much in good time, and not just a bare ping, to count as well again.
constexpr std::size_t ping_padding_bytes = 64 * limits::kib;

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

Diagnosis Peers::diagnosis(NodeId node) const {
  const auto found = diagnoses_.find(node);
  if (found == diagnoses_.end() || (node == view_.self() && found->second.ailment == Ailment::slow_link)) return {};
  return found->second;
}

Error Peers::absence(NodeId node) const {
  return error(Errc::unavailable, "{} {}", name(node), up(node) ? describe(diagnosis(node).ailment) : "is down");
}

std::string Peers::name(NodeId node) const {
  if (node == NodeId{}) return addressee_;
  const Member* const member = topology_ ? topology_->document().find(node) : nullptr;
  return member == nullptr ? "a former member" : member->address;
}

bool Peers::may_be_behind() {
  look_for_pause();
  const auto is_ahead = [this](const auto& peer) { return !peer.second.down && peer.second.epoch > view_.epoch(); };
  return pings_after_pause_ > 0 || (latest_epoch_ > view_.epoch() && std::ranges::any_of(peers_, is_ahead));
}

// A change of the document waits for every node that is up, so only one that the others gave up on can miss it.
void Peers::look_for_pause() {
  const Duration now = loop_.now();
  if (now - std::exchange(awake_at_, now).value_or(now) < timing_.down_after / 2) return;
  const auto held = topology();
  if (!held) return;
  for (const Member& member : held->document().members) {
    if (member.id == view_.self() || !up(member.id)) continue;
    ++pings_after_pause_;
    ping(member.id, [this](bool /*answered*/) { --pings_after_pause_; });
  }
}

void Peers::tick() {
  ++now_;
  topology();
  look_for_pause();
  std::vector<NodeId> silent;
  std::vector<NodeId> due;
  for (auto& [node, peer] : peers_) {
    if (!peer.down && now_ - peer.heard_at > ticks(timing_.down_after)) {
      peer.down = true;
      silent.push_back(node);
    }
    const Duration waited = peer.unanswered_since ? loop_.now() - *peer.unanswered_since : Duration::zero();
    if (!peer.down) view_.triage.time_link(node, loop_, std::max(peer.round_trip, waited));
    if (now_ - peer.pinged_at >= ticks(timing_.ping_every)) due.push_back(node);
  }
  for (const NodeId node : due) ping(node);
  follow_diagnoses();
  const auto overdue = [&](const Call& call) {
    return call.deadline <= now_ || std::ranges::count(silent, call.to) > 0;
  };
  fail_calls(overdue, Errc::unknown, "does not answer");
  loop_.after(timing_.tick, [this] { tick(); });
}

// Calls that wait for a node when it is found slow are given up, as they would be had it died. An update is not, unless
// the node is stalled, since nobody would know whether it was made.
void Peers::follow_diagnoses() {
  const Triage::Diagnoses before = std::exchange(diagnoses_, view_.triage.diagnoses());
  const auto is_well = [&](const auto& peer) { return well(peer.first); };
  const bool passed_over_before = std::exchange(
      passes_over_, !diagnoses_.empty() && std::ranges::count_if(peers_, is_well) + (well(view_.self()) ? 1 : 0) >= 2);
  for (const auto& [node, found] : Triage::Diagnoses(diagnoses_)) {
    const bool news = !passed_over_before || !before.contains(node) || before.at(node) != found;
    if (!news || !passes_over_ || !diagnosis(node).keeps_waiting()) continue;
    const auto for_its_data = [sick = node, stalled = found.stalled](const Call& call) {
      return call.to == sick && is_fenced(call.type) && (stalled || !orders_changes(call.type));
    };
    fail_calls(for_its_data, Errc::unknown, describe(found.ailment));
  }
  for (const auto& [node, found] : before) {
    if (!diagnoses_.contains(node) && up(node) && on_return) on_return(node);
  }
}

void Peers::ping(NodeId node, std::function<void(bool answered)> done) {
  const Duration now = loop_.now();
  std::size_t padding = 0;
  if (const auto found = peers_.find(node); found != peers_.end()) {
    Peer& peer = found->second;
    if (!peer.unanswered_since && diagnosis(node).ailment == Ailment::slow_link) padding = ping_padding_bytes;
    peer.pinged_at = now_;
    peer.unanswered_since = peer.unanswered_since.value_or(now);
  }
  call(node, MessageType::ping, 0, std::string(padding, '\0'),
       [this, node, now, done = std::move(done)](const Result<std::string_view>& reply) {
         if (reply) take_pulse(node, now, *reply);
         if (done) done(static_cast<bool>(reply));
       });
}

void Peers::take_pulse(NodeId node, Duration pinged, std::string_view reply) {
  const auto found = peers_.find(node);
  if (found == peers_.end()) return;
  const auto pulse = decode<Pulse>(reply, "answer to a ping");
  Peer& peer = found->second;
  peer.unanswered_since.reset();
  // Only a padded ping can show that a slow link has become quick.
  const bool tells = !pulse || !pulse->padding.empty() || diagnosis(node).ailment != Ailment::slow_link;
  peer.round_trip = std::max(loop_.now() - pinged, tells ? Duration::zero() : peer.round_trip);
  view_.clock.hear(loop_, node, pinged, pulse ? &*pulse : nullptr);
  if (pulse) view_.triage.hear(node, pulse->symptoms, pulse->finds_caller_slow);
}

std::string Peers::pulse_for(NodeId caller, std::string_view padding) const {
  return encode(Pulse{.symptoms = view_.triage.symptoms(view_.self()),
                      .finds_caller_slow = diagnosis(caller).ailment == Ailment::slow_link,
                      .own_clock = loop_.wall_clock(),
                      .cluster_time = view_.clock.sure() ? std::optional(view_.clock.now(loop_)) : std::nullopt,
                      .epoch = topology_->document().epoch,
                      .level = topology_->document().level,
                      .padding = padding});
}

RequestHeader Peers::open_call(NodeId to, MessageType type, std::uint64_t fence, Callback callback) {
  Duration timeout = type == MessageType::pull ? timing_.pull : timing_.call;
  // A link that is too slow for pings must still bring the news of a revoked token.
  const bool unlikely = to != NodeId{} && !up(to) && type != MessageType::exchange;
  if (type == MessageType::ping || unlikely) timeout = timing_.down_after / 2;
  calls_.emplace(next_call_, Call{to, type, now_ + ticks(timeout) + 1, std::move(callback)});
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
    peer->second.epoch = header->epoch;
    latest_epoch_ = std::max(latest_epoch_, header->epoch);
    if (std::exchange(peer->second.down, false)) {
      peer->second.unanswered_since.reset();
      if (on_return) on_return(from);
    }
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
  if (header.fence != view_.stored_fence()) return error(Errc::stale_epoch, "the ring is changing");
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
  if (orders_changes(header->type) || header->type == MessageType::apply) {
    std::uint64_t& last = last_writes_[link];
    if (header->call <= last) return respond(incoming, error(Errc::unknown, "a write came out of order"));
    last = header->call;
    if (last_writes_.size() > links_remembered) last_writes_.erase(last_writes_.begin());
  }
  if (const auto peer = peers_.find(header->from); peer != peers_.end()) {
    if (peer->second.down && peer->second.pinged_at != now_) ping(peer->first);
    if (header->epoch > view_.epoch()) on_epoch_gap(header->from);
  }
  dispatch(incoming, frame);
}

void Peers::dispatch(const Incoming& incoming, std::string_view body) {
  if (incoming.header.type == MessageType::ping)
    return respond(incoming, std::string_view(pulse_for(incoming.header.from, body)));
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
