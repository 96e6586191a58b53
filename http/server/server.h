#pragma once

#include <functional>

#include "http/server/exchange.h"
#include "http/server/peer_links.h"

namespace dendro {

// The HTTP/1.1 connections of one loop. Each handles its requests one at a time, in their order.
class Server {
 public:
  // Must respond before it returns.
  using Application = std::function<Task<>(Exchange&)>;

  Server(EventLoop& loop, PeerLinks& peers, Application application, std::size_t connections_max)
      : loop_(loop), peers_(peers), application_(std::move(application)), connections_max_(connections_max) {}

  void adopt(Descriptor connection) { scope_.spawn(serve(std::move(connection))); }
  // From now on, each connection closes after its next response.
  void drain() { draining_ = true; }
  std::size_t requests_under_way() const { return requests_; }

 private:
  Task<> serve(Descriptor descriptor);

  EventLoop& loop_;
  PeerLinks& peers_;
  Application application_;
  std::size_t connections_max_;
  std::size_t connections_ = 0;
  std::size_t requests_ = 0;
  bool draining_ = false;
  Scope scope_;
};

}  // namespace dendro
