#include "http/routes/errors.h"

#include "http/routes/route.h"

namespace dendro {

int http_status(const Error& failure) {
  if (failure.cause == Cause::unmet_condition) return 412;
  if (failure.cause == Cause::no_valid_token) return 401;
  if (failure.cause == Cause::rate_limit) return 429;
  switch (failure.code) {
    case Errc::invalid:
      return 400;
    case Errc::forbidden:
      return 403;
    case Errc::not_found:
      return 404;
    case Errc::conflict:
    case Errc::too_new:
      return 409;
    case Errc::too_large:
      return 413;
    case Errc::unavailable:
    case Errc::unknown:
    case Errc::stale_epoch:
    case Errc::storage:
    case Errc::not_a_member:
      return 503;
    case Errc::corrupt:
      break;
  }
  return 500;
}

void respond_error(Exchange& exchange, const Error& failure) {
  const int status = http_status(failure);
  const std::string& method = exchange.request().method;
  std::string body = failure.message + "\n";
  if (status == 503) exchange.add_header("Retry-After", failure.cause == Cause::over_quota ? "30" : "1");
  if (status == 503 && method != "GET" && method != "HEAD") {
    // A disk that failed may have kept what it was given.
    const bool refused = failure.code != Errc::unknown && failure.code != Errc::storage;
    exchange.add_header("X-Dendro-Outcome", refused ? "refused" : "unknown");
    body += refused ? "The write was refused.\n" : "The outcome of the write is unknown: it may have been stored.\n";
  }
  exchange.respond(status, text_type, body);
}

}  // namespace dendro
