#pragma once

#include "http/gate/browser_guard.h"
#include "http/gate/request_log.h"
#include "http/routes/router.h"
#include "http/routes/server_state.h"

namespace dendro {

// Every request of one loop passes through here, and no handler runs unless it gets by each step: the guard against
// web pages, its token, that token's rate, and the right that its route asks for.
class Gate {
 public:
  struct Shared {
    const Router& router;
    const BrowserGuard& guard;
    ServerState& server;
  };

  Gate(const Shared& shared, Service& service, RequestLog log, RequestCounts& counts)
      : shared_(shared), service_(service), log_(log), counts_(counts) {}

  Task<> handle(Exchange& exchange);

 private:
  Shared shared_;
  Service& service_;
  RequestLog log_;
  RequestCounts& counts_;
};

}  // namespace dendro
