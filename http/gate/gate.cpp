#include "http/gate/gate.h"

#include <algorithm>
#include <cctype>

#include "base/base64.h"
#include "base/text.h"
#include "http/gate/proxy_guard.h"
#include "http/routes/errors.h"

namespace dendro {
namespace {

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

// `decoded` holds the result if it is not in the request as it is.
std::string_view token_in(const MessageHead& request, std::string& decoded) {
  const auto header = request.headers.find("Authorization");
  if (!header) {
    // Some clients of InfluxDB 1 can send a password only in the URL.
    const std::string_view target = request.target;
    if (!target.starts_with("/write?") && !target.starts_with("/query?")) return {};
    return decoded = Query(target.substr(target.find('?') + 1)).find("p").value_or("");
  }
  const std::string_view scheme = header->substr(0, header->find(' '));
  const std::string_view text = header->substr(std::min(header->find_first_not_of(' ', scheme.size()), header->size()));
  if (equals_ignoring_case(scheme, "Bearer") || equals_ignoring_case(scheme, "Token")) return text;
  if (!equals_ignoring_case(scheme, "Basic")) return {};
  decoded = decode_base64(text).value_or("");
  const std::size_t colon = decoded.find(':');
  return colon == std::string::npos ? std::string_view() : std::string_view(decoded).substr(colon + 1);
}

Status authorize(Context& context, const Route& route) {
  if (is_public(route)) return ok;
  if (route.traits.check == Check::handler) {
    TRY(context.session.authorize_somewhere(route.right));
  } else {
    TRY(context.session.authorize(route.right,
                                  route.traits.check == Check::path ? resource_in_path(context) : Resource::cluster()));
  }
  return ok;
}

void refuse(Exchange& exchange, const Route& route, const Error& failure) {
  if (failure.cause == Cause::rate_limit) {
    exchange.add_header("Retry-After", "1");
    exchange.add_header("X-Dendro-Outcome", "refused");
    // Telegraf drops a batch after any 4xx from this one route.
    return exchange.respond(route.pattern == "/write" ? 503 : 429, text_type, failure.message + "\n");
  }
  // Not Basic, which a browser would remember and send along for any page.
  if (failure.cause == Cause::no_valid_token) exchange.add_header("WWW-Authenticate", "Bearer realm=\"dendro\"");
  respond_error(exchange, failure);
}

// Some routes pass over the parameters that they do not know, as their clients expect.
Status check_dry_run(const Route& route) {
  const bool has_one =
      route.traits.is_operation || std::ranges::count(route.traits.parameters, "dry_run", &Parameter::name) > 0;
  if (has_one || route.method == "GET") return ok;
  return error(Errc::invalid, "this route has no dry run, so nothing was done");
}

}  // namespace

Task<> Gate::handle(Exchange& exchange) {
  Loop& loop = service_.loop();
  const Duration begun = loop.now();
  NewId digits{};
  RequestLog::Entry entry{.id = request_id(exchange.request(), loop, digits)};
  exchange.add_header("X-Request-Id", entry.id);

  Status current = ok;
  if (service_.may_be_behind()) current = co_await service_.catch_up();
  std::string decoded;
  Session session(service_, token_in(exchange.request(), decoded), exchange);
  Context context{session, exchange, shared_.server};
  Status outcome = ok;
  if (const Status unaltered = check_unaltered(exchange.request()); !unaltered) {
    respond_error(exchange, unaltered.error());
  } else if (shared_.guard.admit(exchange)) {
    entry.route = shared_.router.resolve(context);
  }
  if (entry.route != nullptr) {
    outcome = current || is_public(*entry.route) ? authorize(context, *entry.route) : current;
    if (outcome && context.query.find("dry_run")) outcome = check_dry_run(*entry.route);
    if (outcome) outcome = co_await entry.route->handler(context);
  }
  if (!outcome) {
    entry.failure = outcome.error().message;
    entry.cut_off = exchange.responded();
    entry.cut_off ? exchange.abort() : refuse(exchange, *entry.route, outcome.error());
  } else if (session.holds_memory()) {
    co_await exchange.flush();  // A large answer counts until the client has taken most of it.
  }

  entry.took = loop.now() - begun;
  if (entry.route != nullptr) shared_.server.durations[entry.route - shared_.server.routes.data()].observe(entry.took);
  counts_.by_status.at(exchange.status()).fetch_add(1, std::memory_order_relaxed);
  log_.note(context, entry);
}

}  // namespace dendro
