#pragma once

#include <atomic>
#include <span>

#include "coordinator/admin/vitals.h"
#include "service/admin/recent_counts.h"
#include "service/callers.h"
#include "service/query_turns.h"

namespace dendro {

// What callers may do with a node, whatever their protocol. A front end opens a Session for each request, and passes
// it to the functions in the folders beside this file. Those authorise, validate, charge and count.

// What the services of all loops share.
struct ServiceCommons {
  // With no secrets, everybody may do everything. The rate is for tokens that have none, and zero is no limit.
  ServiceCommons(Workers& pools, std::span<const std::string> its_secrets, std::uint32_t default_token_rate)
      : accounts(pools), secrets(its_secrets), token_rate(default_token_rate) {}

  Accounts accounts;
  std::span<const std::string> secrets;
  std::uint32_t token_rate;
  std::atomic<std::size_t> buffered_bytes = 0;  // Of the large values on their way through this node.
  std::atomic<std::size_t> held_bytes = 0;      // Of limits::pooled_held_bytes, what uploads have taken.
  RecentCounts recent;
};

// One loop's part. Make it once the node serves, and destroy it after its sessions.
class Service {
 public:
  // `scope` is for tasks beside a request's own.
  Service(ServiceCommons& commons, Coordinator& coordinator, Loop& loop, Scope& scope)
      : commons_(commons),
        coordinator_(coordinator),
        loop_(loop),
        scope_(scope),
        callers_(Tokens(coordinator), commons.accounts, commons.secrets, commons.token_rate),
        turns_(loop) {}

  Loop& loop() const { return loop_; }
  // Anybody may know it, so it names no node and no customer.
  Health health() const { return Vitals(coordinator_).health(); }
  // If so, a front end awaits catch_up() before it opens a session, and refuses the request if that fails.
  bool may_be_behind() const { return Vitals(coordinator_).may_be_behind(); }
  Task<Status> catch_up() {
    Vitals vitals(coordinator_);
    co_return co_await vitals.catch_up();
  }

 private:
  friend class Session;

  ServiceCommons& commons_;
  Coordinator& coordinator_;
  Loop& loop_;
  Scope& scope_;
  Callers callers_;
  QueryTurns turns_;
};

}  // namespace dendro
