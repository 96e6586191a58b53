#include "service/session.h"

#include "base/counters.h"
#include "vnode/timing.h"

namespace dendro {
namespace {

Counter rate_limited("dendro_rate_limited_requests_total", "Requests that were refused for their token's rate limit");

std::atomic<std::size_t>* buffered_by(const Caller& caller) {
  return caller.id.empty() ? nullptr : &caller.account->buffered_bytes;
}

}  // namespace

Session::Session(Service& service, std::string_view token, Requester& requester)
    : service_(service),
      requester_(requester),
      caller_(service.callers_.identify(token)),
      input_(service.commons_.buffered_bytes, buffered_by(*caller_)),
      output_(service.commons_.buffered_bytes, buffered_by(*caller_)) {}

Status Session::admit() {
  if (admitted_) return ok;
  if (caller_->is_refused_for_now) return Error{Errc::unavailable, std::string(caller_->refusal)};
  if (!caller_->refusal.empty()) return Error{Errc::forbidden, std::string(caller_->refusal), Cause::no_valid_token};
  if (caller_->rate != 0 && !caller_->account->admit(caller_->rate, loop().now())) {
    rate_limited.add();
    return error(Errc::unavailable, "this token may make {} requests a second on each node", caller_->rate)
        .because(Cause::rate_limit);
  }
  admitted_ = true;
  return ok;
}

Result<Coordinator*> Session::authorize(Right right, const Resource& resource) {
  TRY(admit());
  TRY(permissions().require(right, resource));
  return &service_.coordinator_;
}

Result<Coordinator*> Session::authorize_somewhere(Right right) {
  TRY(admit());
  if (permissions().allows_somewhere(right)) return &service_.coordinator_;
  return error(Errc::forbidden, "this token lacks the right \"{}\"", name_of(right));
}

Result<Coordinator*> Session::authorize_any_right(const Resource& resource) {
  return authorize(allows(Right::write, resource) ? Right::write : Right::read, resource);
}

Task<Status> Session::take_turn() {
  if (turn_) co_return ok;
  const std::size_t share = caller_->id.empty() ? limits::running_queries_of_secret : limits::running_queries_of_token;
  turn_.emplace(service_.turns_, caller_->account.get(), share, requester_);
  const Status taken = co_await turn_->take();
  if (!taken) turn_.reset();
  co_return taken;
}

// A client may close its sending half and still wait for the answer, so what is quick is never given up.
std::function<bool()> Session::abandonment() const {
  constexpr std::chrono::milliseconds grace{250};
  return [this, patience = loop().now() + grace] { return requester_.client_closed() && loop().now() >= patience; };
}

bool Session::cuts_short(std::optional<Duration> timeout) { return timeout && *timeout <= Timing().request; }

}  // namespace dendro
