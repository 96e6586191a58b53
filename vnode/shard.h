// What protocol code works with on one loop, and typed calls on top of it.
#pragma once

#include <string>
#include <utility>

#include "base/await.h"
#include "base/limits.h"
#include "storage/store/store.h"
#include "vnode/peers.h"

namespace dendro {

struct Shard {
  Loop& loop;
  Workers& workers;
  Store& store;
  ClusterView& view;
  const Timing& timing;
  Peers peers;
  Scope scope;

  NodeId self() const { return view.self(); }
  // The cluster's, in nanoseconds since 1970.
  std::int64_t time() const { return view.clock.now(loop); }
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

  explicit Fanout(Shard& shard, std::uint64_t fence = 0) : shard_(shard), fence_(fence) {}

  void send(NodeId to, const Message& message) { send_encoded(to, encode_message(message)); }
  void send_encoded(NodeId to, std::string_view body) {
    ++outstanding_;
    shard_.peers.call(to, Message::type, fence_, body,
                      [to, deliver = inbox_.sender()](const Result<std::string_view>& reply) {
                        deliver(Arrival{to, decode_reply<Message>(reply)});
                      });
  }

  // One more arrival comes after this long, as a failure of no node.
  void ring_after(Duration delay) {
    ++outstanding_;
    shard_.loop.after(delay, [deliver = inbox_.sender()] { deliver(Arrival{{}, Error{Errc::unavailable, {}}}); });
  }

  std::size_t outstanding() const { return outstanding_; }
  auto next() {
    INVARIANT(outstanding_ > 0);
    --outstanding_;
    return inbox_.next();
  }

 private:
  Shard& shard_;
  std::uint64_t fence_;
  std::size_t outstanding_ = 0;
  Inbox<Arrival> inbox_;
};

template <class Message>
Task<Result<typename Message::Reply>> call(Shard& shard, NodeId to, const Message& message, std::uint64_t fence = 0) {
  Fanout<Message> one(shard, fence);
  one.send(to, message);
  auto arrival = co_await one.next();
  co_return std::move(arrival.reply);
}

namespace shard_detail {

template <class Message, class Handler>
Task<> run_handler(Shard& shard, const Handler& handler, Incoming incoming, std::string body) {
  const std::size_t cost = is_fenced(Message::type) ? body.size() + limits::kib : 0;
  const std::size_t busy = shard.view.request_bytes.fetch_add(cost);
  Result<typename Message::Reply> reply = Error{};
  if (cost > 0 && busy > limits::replica_request_bytes) {
    reply = error(Errc::unavailable, "{} is overloaded", shard.peers.name(shard.self()));
  } else if (const auto message = decode<Message>(body, "request from another node")) {
    reply = co_await handler(*message, incoming.header);
  } else {
    reply = message.error();
  }
  shard.view.request_bytes -= cost;
  if (reply) {
    shard.peers.respond(incoming, std::string_view(encode_message(*reply)));
  } else {
    shard.peers.respond(incoming, reply.error());
  }
}

}  // namespace shard_detail

// `handler` takes a Message and its RequestHeader, and returns a Task of the Result of its Reply.
template <class Message, class Handler>
void serve(Shard& shard, Handler handler) {
  shard.peers.serve(Message::type, [&shard, handler](const Incoming& incoming, std::string_view body) {
    shard.scope.spawn(shard_detail::run_handler<Message>(shard, handler, incoming, std::string(body)));
  });
}

}  // namespace dendro
