#pragma once

#include "http/gate/browser_guard.h"
#include "http/gate/request_log.h"
#include "http/routes/router.h"
#include "http/routes/server_state.h"
#include "service/callers.h"
#include "service/query_turns.h"

namespace dendro {

// Every request of one loop passes through here, and no handler runs unless it gets by each step: the guard against
// web pages, its token, that token's rate, the right that its route asks for, and its turn.
class Gate {
 public:
  struct Shared {
    const Router& router;
    const BrowserGuard& guard;
    ServerState& server;
  };

  Gate(const Shared& shared, const Services& services, Callers callers, RequestLog log, RequestCounts& counts)
      : shared_(shared),
        services_(services),
        callers_(std::move(callers)),
        turns_(services.loop),
        log_(log),
        counts_(counts) {}

  Task<> handle(Exchange& exchange);

 private:
  Task<Status> run_in_turn(Context& context, const Route& route, const Caller& caller);

  Shared shared_;
  Services services_;
  Callers callers_;
  QueryTurns turns_;
  RequestLog log_;
  RequestCounts& counts_;
};

}  // namespace dendro
