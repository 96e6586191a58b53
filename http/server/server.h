#pragma once

#include <atomic>
#include <functional>

#include "http/server/connection.h"
#include "net/peers/peer_links.h"

namespace dendro {

// The HTTP/1.1 connections of one loop. Each handles its requests one at a time, in their order. When there are too
// many, or they hold too much, those that have waited longest for their clients are dropped.
class Server {
 public:
  // Must respond before it returns.
  using Application = std::function<Task<>(Exchange&)>;

  struct Limits {
    std::size_t connections = 0;
    std::size_t waiting_bytes = 0;
  };

  // Make it before the loop runs, and destroy it afterwards.
  Server(EventLoop& loop, PeerLinks& peers, const Credentials& credentials, Application application, Limits limits);

  void adopt(Descriptor connection);
  // From now on, each connection closes after its next response.
  void drain() { commons_.draining = true; }
  std::size_t requests_under_way() const { return requests_; }
  // Those of clients. Any thread may call.
  std::size_t connections() const { return connections_; }

 private:
  Task<> serve(Descriptor descriptor, bool welcome);
  void limit_memory();

  Connection::Commons commons_;
  PeerLinks& peers_;
  const Credentials& credentials_;
  Application application_;
  Limits limits_;
  std::atomic<std::size_t> connections_ = 0;
  std::size_t requests_ = 0;
  Scope scope_;
};

}  // namespace dendro
