#include "http/gate/gate.h"

#include <algorithm>
#include <cctype>

#include "base/limits_http.h"
#include "http/routes/errors.h"

namespace dendro {
namespace {

Counter rate_limited("dendro_rate_limited_requests_total", "Requests that were refused for their token's rate limit");

using NewId = std::array<char, 16>;

// The client's own, if it is fit for a log, so that a proxy's log and ours can be matched.
std::string_view request_id(const MessageHead& request, Loop& loop, NewId& digits) {
  constexpr std::size_t id_bytes_max = 64;
  const std::string_view given = request.headers.find("X-Request-Id").value_or("");
  const auto fit = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (!given.empty() && given.size() <= id_bytes_max && std::ranges::all_of(given, fit)) return given;
  std::uint64_t random = loop.random();
  for (char& digit : digits) digit = "0123456789abcdef"[std::exchange(random, random >> 4U) & 15U];
  return {digits.data(), digits.size()};
}

Status authorize(const Context& context, const Route& route) {
  if (route.traits.check == Check::handler) {
    if (context.caller->allows_somewhere(route.right)) return ok;
    return error(Errc::forbidden, "this token lacks the right \"{}\"", name_of(route.right));
  }
  return context.caller->require(route.right,
                                 route.traits.check == Check::path ? resource_in_path(context) : Resource::cluster());
}

// False if it has answered with a refusal, whose reason is then in `failure`.
bool admit(Context& context, const Route& route, const Caller& caller, std::string& failure) {
  if (is_public(route)) return true;
  Exchange& exchange = context.exchange;
  if (!caller.refusal.empty()) {
    // Not Basic, which a browser would remember and send along for any page.
    exchange.add_header("WWW-Authenticate", "Bearer realm=\"dendro\"");
    failure = caller.refusal;
    exchange.respond(401, text_type, failure + "\n");
    return false;
  }
  if (caller.rate != 0 && !caller.account->admit(caller.rate, context.loop.now())) {
    rate_limited.add();
    exchange.add_header("Retry-After", "1");
    exchange.add_header("X-Dendro-Outcome", "refused");
    failure = fmt::format("this token may make {} requests a second on each node", caller.rate);
    // Telegraf drops a batch after any 4xx from this one route.
    exchange.respond(route.pattern == "/write" ? 503 : 429, text_type, failure + "\n");
    return false;
  }
  const Status allowed = authorize(context, route);
  if (allowed) return true;
  failure = allowed.error().message;
  respond_error(exchange, allowed.error());
  return false;
}

}  // namespace

Task<> Gate::handle(Exchange& exchange) {
  Loop& loop = services_.loop;
  const Duration begun = loop.now();
  NewId digits{};
  RequestLog::Entry entry{.id = request_id(exchange.request(), loop, digits)};
  exchange.add_header("X-Request-Id", entry.id);

  const std::shared_ptr<const Caller> caller = callers_.identify(exchange.request(), loop);
  Context context{services_, *caller->account, exchange};
  context.caller = &caller->permissions;
  context.token_id = caller->id;
  if (!caller->id.empty()) context.buffered_by_token = &caller->account->buffered_bytes;

  std::string failure;
  if (shared_.guard.admit(exchange)) entry.route = shared_.router.resolve(context);
  if (entry.route != nullptr && admit(context, *entry.route, *caller, failure)) {
    Task<Status> work =
        entry.route->traits.query ? run_in_turn(context, *entry.route, *caller) : entry.route->handler(context);
    const Status outcome = co_await work;
    if (!outcome) {
      failure = outcome.error().message;
      entry.cut_off = exchange.responded();
      entry.cut_off ? exchange.abort() : respond_error(exchange, outcome.error());
    }
  }

  entry.took = loop.now() - begun;
  entry.failure = failure;
  if (entry.route != nullptr) shared_.server.durations[entry.route - shared_.server.routes.data()].observe(entry.took);
  counts_.by_status.at(exchange.status()).fetch_add(1, std::memory_order_relaxed);
  log_.note(context, entry);
}

Task<Status> Gate::run_in_turn(Context& context, const Route& route, const Caller& caller) {
  const std::size_t share = caller.id.empty() ? limits::running_queries_of_secret : limits::running_queries_of_token;
  QueryTurns::Turn turn(turns_, caller.account.get(), share, context.exchange);
  CO_TRY(co_await turn.take());
  co_return co_await route.handler(context);
}

}  // namespace dendro
