// What protocol code works with on one loop, and typed calls on top of it.
#pragma once

#include <string>
#include <utility>

#include "base/await.h"
#include "base/limits.h"
#include "storage/store/store.h"
#include "vnode/peers.h"

namespace dendro {

struct Site {
  Loop& loop;
  Workers& workers;
  Store& store;
  ClusterView& view;
  const Timing& timing;
  Peers peers;
  Scope scope;

  NodeId self() const { return view.self(); }
  std::shared_ptr<const Topology> topology() { return peers.topology(); }
};

template <class Message>
std::string encode_message(const Message& message) {
  std::string body;
  body.reserve(limits::kib / 2);
  encode_to(body, message);
  return body;
}

template <class Message>
Result<typename Message::Reply> decode_reply(const Result<std::string_view>& reply) {
  if (!reply) return reply.error();
  return decode<typename Message::Reply>(*reply, "reply from another node");
}

// Sends requests of one type, and hands over the replies as they come. It may be dropped with some outstanding.
template <class Message>
class Fanout {
 public:
  struct Arrival {
    NodeId from{};
    Result<typename Message::Reply> reply;
  };

  explicit Fanout(Site& site, std::uint64_t fence = 0) : site_(site), fence_(fence) {}

  void send(NodeId to, const Message& message) { send_encoded(to, encode_message(message)); }
  void send_encoded(NodeId to, std::string_view body) {
    ++outstanding_;
    site_.peers.call(to, Message::type, fence_, body,
                     [to, deliver = inbox_.sender()](const Result<std::string_view>& reply) {
                       deliver(Arrival{to, decode_reply<Message>(reply)});
                     });
  }

  std::size_t outstanding() const { return outstanding_; }
  auto next() {
    INVARIANT(outstanding_ > 0);
    --outstanding_;
    return inbox_.next();
  }

 private:
  Site& site_;
  std::uint64_t fence_;
  std::size_t outstanding_ = 0;
  Inbox<Arrival> inbox_;
};

template <class Message>
Task<Result<typename Message::Reply>> call(Site& site, NodeId to, const Message& message, std::uint64_t fence = 0) {
  Fanout<Message> one(site, fence);
  one.send(to, message);
  auto arrival = co_await one.next();
  co_return std::move(arrival.reply);
}

namespace site_detail {

template <class Message, class Handler>
Task<> run_handler(Site& site, const Handler& handler, Incoming incoming, std::string body) {
  const std::size_t cost = is_fenced(Message::type) ? body.size() + limits::kib : 0;
  const std::size_t busy = site.view.request_bytes.fetch_add(cost);
  Result<typename Message::Reply> reply = Error{};
  if (cost > 0 && busy > limits::replica_request_bytes) {
    reply = error(Errc::unavailable, "{} is overloaded", site.peers.name(site.self()));
  } else if (const auto message = decode<Message>(body, "request from another node")) {
    reply = co_await handler(*message, incoming.header);
  } else {
    reply = message.error();
  }
  site.view.request_bytes -= cost;
  if (reply) {
    site.peers.respond(incoming, std::string_view(encode_message(*reply)));
  } else {
    site.peers.respond(incoming, reply.error());
  }
}

}  // namespace site_detail

// `handler` takes a Message and its RequestHeader, and returns a Task of the Result of its Reply.
template <class Message, class Handler>
void serve(Site& site, Handler handler) {
  site.peers.serve(Message::type, [&site, handler](const Incoming& incoming, std::string_view body) {
    site.scope.spawn(site_detail::run_handler<Message>(site, handler, incoming, std::string(body)));
  });
}

}  // namespace dendro
