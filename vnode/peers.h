#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "base/runtime.h"
#include "vnode/cluster_view.h"
#include "vnode/frame.h"
#include "vnode/timing.h"

namespace dendro {

// A request to this node, which is to be answered once, on the same loop.
struct Incoming {
  RequestHeader header;
  std::optional<LinkId> link;  // Empty if this node sent it.
};

// One loop's calls to the members, itself included, and theirs to it. It also keeps track of which of them answer,
// and how well.
class Peers final : public FrameReceiver {
 public:
  // Runs once, perhaps inside call(). The view lasts for the callback only. An error is Errc::unknown unless the
  // request is sure to have changed nothing.
  using Callback = std::function<void(Result<std::string_view>)>;
  // The body lasts for the call only.
  using Handler = std::function<void(const Incoming&, std::string_view body)>;

  Peers(Loop& loop, Network& network, ClusterView& view, const Timing& timing)
      : loop_(loop), network_(network), view_(view), timing_(timing) {}

  // Starts the pings and the deadlines.
  void start() { tick(); }
  void serve(MessageType type, Handler handler) { handlers_[type] = std::move(handler); }

  // Null until the node has joined a cluster.
  const std::shared_ptr<const Topology>& topology();
  // False once a member has been silent for Timing::down_after or its link has broken, until it answers again.
  bool up(NodeId node) const;
  // As of the last tick. This node is never slow to reach for itself.
  Diagnosis diagnosis(NodeId node) const;
  bool well(NodeId node) const { return up(node) && diagnosis(node).ailment == Ailment::none; }
  // True for a sick member, which a request should do without if it can. None is, unless at least two are well.
  bool passed_over(NodeId node) const { return passes_over_ && diagnosis(node).ailment != Ailment::none; }
  bool passes_over_any() const { return passes_over_; }
  // True for a member that is worth waiting for in background work: up, and not passed over as stalled.
  bool working(NodeId node) const { return up(node) && !(passes_over_ && diagnosis(node).stalled); }
  // For a member that is not working.
  Error absence(NodeId node) const;
  // True while the node has cause to think that it has missed a document: a member has shown a later epoch, or this
  // loop has been paused for long enough to be taken for dead, and the members have yet to say what happened.
  bool may_be_behind();
  // A member's address, for messages.
  std::string name(NodeId node) const;

  void call(NodeId to, MessageType type, std::uint64_t fence, std::string_view body, Callback callback);
  void call(const std::string& address, MessageType type, std::string_view body, Callback callback);
  // Also takes in what the answer says of the member.
  void ping(NodeId node, std::function<void(bool answered)> done = nullptr);
  void respond(const Incoming& incoming, const Result<std::string_view>& reply);

  // Runs when a member turns out to have another epoch than this node, and when one that was down or sick is back.
  std::function<void(NodeId)> on_epoch_gap;
  std::function<void(NodeId)> on_return;

  void on_request(LinkId link, std::string_view frame) override;
  void on_reply(std::string_view frame) override;
  void on_link_lost(const std::string& address, bool connected, std::string_view reason) override;

 private:
  // Time here is counted in ticks, so that a pause of this process does not make its peers look dead.
  struct Peer {
    std::string address;
    std::uint64_t heard_at = 0;
    std::uint64_t pinged_at = 0;
    bool down = false;
    std::uint64_t epoch = 0;                   // Of its last reply.
    std::optional<Duration> unanswered_since;  // Of the first ping since the last that was answered.
    Duration round_trip{};
  };
  struct Call {
    NodeId to{};  // Zero for a call by address.
    MessageType type{};
    std::uint64_t deadline = 0;
    Callback callback;
  };

  std::uint64_t ticks(Duration duration) const { return static_cast<std::uint64_t>(duration / timing_.tick); }
  void tick();
  void look_for_pause();
  void follow_diagnoses();
  void take_pulse(NodeId node, Duration pinged, std::string_view reply);
  std::string pulse_for(NodeId caller, std::string_view padding) const;
  RequestHeader open_call(NodeId to, MessageType type, std::uint64_t fence, Callback callback);
  void send(const std::string& address, const RequestHeader& header, std::string_view body);
  void finish(std::uint64_t call, const Result<std::string_view>& reply);
  void fail_calls(const std::function<bool(const Call&)>& chosen, Errc code, std::string_view what);
  Status admit(const Incoming& incoming);
  void dispatch(const Incoming& incoming, std::string_view body);

  Loop& loop_;
  Network& network_;
  ClusterView& view_;
  const Timing& timing_;
  std::shared_ptr<const Topology> topology_;
  std::map<MessageType, Handler> handlers_;
  std::map<NodeId, Peer> peers_;
  Triage::Diagnoses diagnoses_;
  bool passes_over_ = false;
  std::string addressee_;  // Of the calls by address.
  std::unordered_map<std::uint64_t, Call> calls_;
  std::map<LinkId, std::uint64_t> last_writes_;  // The call of the last write on each of the newest links.
  std::uint64_t next_call_ = 1;
  std::uint64_t now_ = 0;
  std::optional<Duration> awake_at_;
  std::size_t pings_after_pause_ = 0;  // That are under way.
  std::uint64_t latest_epoch_ = 0;     // That any member has shown.
  std::string header_;
};

}  // namespace dendro
