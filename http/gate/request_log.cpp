#include "http/gate/request_log.h"

#include <array>

#include "formats/log_format.h"
#include "http/routes/route.h"

namespace dendro {
namespace {

constexpr std::size_t lines_per_second = 10;
constexpr std::size_t value_bytes = 200;
constexpr std::array<std::string_view, 5> logged_captures{"company", "type", "bucket", "table", "role"};
constexpr std::array<std::string_view, 8> logged_parameters{"db", "serial", "channel", "from",
                                                            "to", "every",  "points",  "stats"};

bool is_denial(int status) { return status == 401 || status == 403 || status == 429; }

}  // namespace

const char* RequestLog::trouble_with(int status, const Entry& entry) const {
  if (entry.cut_off) return "reply cut off";
  if (is_denial(status)) return "request denied";
  // A load balancer asks for /health again and again.
  if (status >= 500 && status != 501 && (entry.route == nullptr || entry.route->pattern != "/health"))
    return "request failed";
  return options_.slow > Duration::zero() && entry.took >= options_.slow ? "slow request" : nullptr;
}

bool RequestLog::has_room(Duration now) {
  if (now - second_began_ >= std::chrono::seconds(1)) {
    second_began_ = now;
    lines_this_second_ = 0;
  }
  const bool room = ++lines_this_second_ <= lines_per_second;
  left_out_ += room ? 0 : 1;
  return room;
}

void RequestLog::note(const Context& context, const Entry& entry) {
  const int status = context.exchange.status();
  const char* const trouble = trouble_with(status, entry);
  if (!options_.all && (trouble == nullptr || !has_room(context.session.loop().now()))) return;

  std::vector<LogField> fields;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) fields.push_back({name, std::string(value.substr(0, value_bytes))});
  };
  add("request_id", entry.id);
  add("method", context.exchange.request().method);
  if (entry.route != nullptr) add("route", entry.route->pattern);
  for (const std::string_view name : logged_captures) add(name, context.path(name));
  for (const std::string_view name : logged_parameters) add(name, context.query.find(name).value_or(""));
  fields.push_back({"status", std::int64_t{status}});
  fields.push_back({"ms", static_cast<double>(entry.took / std::chrono::microseconds(1)) / 1000});
  add("client", context.exchange.client());
  add("token", context.session.token_id());
  // The message about any other mistake of a client may quote what it sent.
  if (entry.cut_off || status >= 500 || is_denial(status)) add("error", entry.failure);
  if (left_out_ > 0) fields.push_back({"lines_left_out", std::exchange(left_out_, 0)});
  log_event(trouble != nullptr ? LogLevel::warning : LogLevel::info, trouble != nullptr ? trouble : "request", fields);
}

}  // namespace dendro
