#include "http/gate/browser_guard.h"

#include <algorithm>

#include "base/text.h"
#include "http/routes/errors.h"

namespace dendro {
namespace {

// A page whose own name has been pointed at 127.0.0.1 counts as the same origin, but still sends that name.
bool is_own_host(const BrowserGuard& guard, std::string_view host) {
  constexpr std::uint16_t unwritten_port = 80;
  if (host.starts_with('[')) return true;
  const std::string_view name = host.substr(0, host.find(':'));
  if (std::ranges::all_of(name, [](char letter) { return letter == '.' || (letter >= '0' && letter <= '9'); }))
    return true;
  // A browser writes the port, so a bare word is a program's placeholder.
  if (host.find_first_of(".:") == std::string_view::npos && guard.port != unwritten_port) return true;
  const auto same = [&](std::string_view other) { return equals_ignoring_case(name, other); };
  return same("localhost") || name.ends_with(".localhost") || std::ranges::any_of(guard.hosts, same);
}

bool is_link_to_console(const MessageHead& request) {
  return request.method == "GET" && request.headers.find("Sec-Fetch-Dest") == "document" &&
         (request.target == "/" || request.target == "/ui" || request.target == "/ui/");
}

// An image or a script is fetched with no Origin, but with Sec-Fetch-Site. That also stays true behind a proxy which
// rewrites Host.
bool from_foreign_page(const MessageHead& request, std::optional<std::string_view> origin, std::string_view host) {
  if (const auto site = request.headers.find("Sec-Fetch-Site")) {
    if (site != "same-origin" && site != "none") return !is_link_to_console(request);
    if (origin != "null") return false;
  }
  return origin && !origin->ends_with(fmt::format("://{}", host));
}

void answer_preflight(Exchange& exchange) {
  exchange.add_header("Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, PATCH, DELETE");
  if (const auto wanted = exchange.request().headers.find("Access-Control-Request-Headers")) {
    exchange.add_header("Access-Control-Allow-Headers", *wanted);
  }
  exchange.add_header("Access-Control-Max-Age", "600");
  exchange.respond(204);
}

}  // namespace

bool BrowserGuard::admit(Exchange& exchange) const {
  const MessageHead& request = exchange.request();
  const std::string_view host = request.headers.find("Host").value_or("localhost");
  if (open && !is_own_host(*this, host)) {
    respond_error(exchange, error(Errc::forbidden,
                                  "this node has no access control, so it answers only to its own names, and not to "
                                  "{}; add a name with --allow-host",
                                  in_quotes(host)));
    return false;
  }
  const auto origin = request.headers.find("Origin");
  if (!origins.empty()) exchange.add_header("Vary", "Origin");
  if (!from_foreign_page(request, origin, host)) return true;
  const auto allows = [&](std::string_view allowed) {
    return allowed == "*" || equals_ignoring_case(allowed, *origin);
  };
  if (!origin || std::ranges::none_of(origins, allows)) {
    respond_error(exchange,
                  error(Errc::forbidden,
                        "requests from a web page of another origin are refused; allow one with --allow-origin, or "
                        "if this is the console behind a proxy, have that pass on the header Host"));
    return false;
  }
  exchange.add_header("Access-Control-Allow-Origin", *origin);
  exchange.add_header("Access-Control-Expose-Headers", "*");
  if (request.method != "OPTIONS") return true;
  answer_preflight(exchange);
  return false;
}

}  // namespace dendro
