// The write routes of InfluxDB 1 and 2. Their clients send a batch again after a 5xx, and drop it after a 4xx.
#include "base/text.h"
#include "formats/quorums.h"
#include "http/routes/errors.h"
#include "http/routes/sensors/sensor_routes.h"
#include "service/sensors/companies.h"
#include "service/sensors/live.h"

namespace dendro {
namespace {

enum class Api : std::uint8_t { v1, v2 };

constexpr std::size_t problems_told = 5;

void respond_failure(Context& context, Api api, const Error& failure) {
  const int status = http_status(failure);
  tell_when_to_retry(context.exchange, failure);
  const char* code = status == 503   ? "unavailable"
                     : status == 403 ? "forbidden"
                     : status == 413 ? "request too large"
                     : status >= 500 ? "internal error"
                                     : "invalid";
  static_cast<void>(context.respond_json(status, [&](JsonWriter& json) {
    if (api == Api::v2) json.member("code", code);
    json.member(api == Api::v1 ? "error" : "message", failure.message);
  }));
}

// Other parameters, such as rp and org, mean nothing here.
Task<Result<IngestReport>> write_lines(Context& context, Api api) {
  const char* name = api == Api::v1 ? "db" : "bucket";
  const auto company = context.query.find(name);
  if (!company) co_return error(Errc::invalid, "the parameter {} must name the company", name);
  CO_TRY(service::authorize_company(context.session, Right::write, *company));
  CO_TRY(check_content_encoding(context));
  CO_TRY_ASSIGN(Quorums quorums, parse_quorums(context.query));
  if (!quorums.w && context.query.find("consistency") == "all") {
    CO_TRY_ASSIGN(quorums.w, parse_quorum("consistency", "all"));
  }
  CO_TRY_ASSIGN(ReadOptions options, live_options(context.query.find("precision").value_or(""), context.now()));
  CO_TRY_ASSIGN(const auto allow_future, context.query.boolean("allow_future"));
  if (allow_future == true) options.time_limit = all_time.to;
  co_return co_await service::write_lines(context.session, std::string(*company), options, quorums);
}

Task<Status> answer_lines(Context& context, Api api) {
  const Result<IngestReport> report = co_await write_lines(context, api);
  if (!report) {
    respond_failure(context, api, report.error());
    co_return ok;
  }
  for (std::size_t i = 0; i < std::min(report->notices.size(), problems_told); ++i) {
    context.exchange.add_header("X-Dendro-Notice", report->notices[i]);
  }
  if (report->problems.empty()) {
    context.exchange.respond(204);
    co_return ok;
  }
  std::string message = fmt::format("partial write: {} rejected, {} conflicting, and the rest is stored",
                                    report->rejected, report->conflicts);
  for (std::size_t i = 0; i < std::min(report->problems.size(), problems_told); ++i) {
    message += fmt::format("; line {}: {}", report->problems[i].line, report->problems[i].message);
  }
  respond_failure(context, api, {Errc::invalid, std::move(message)});
  co_return ok;
}

}  // namespace

Task<Status> post_influx_v1(Context& context) { return answer_lines(context, Api::v1); }

Task<Status> post_influx_v2(Context& context) { return answer_lines(context, Api::v2); }

Task<Status> influx_query(Context& context) {
  CO_TRY_ASSIGN(const std::string form, co_await context.read_small_body());
  const Query posted(form);
  const std::string_view statement = context.query.find("q").value_or(posted.find("q").value_or(""));
  if (starts_ignoring_case(statement, "CREATE DATABASE ")) {
    context.exchange.respond(200, json_type, "{\"results\":[{}]}\n");
  } else {
    respond_failure(context, Api::v1,
                    error(Errc::invalid, "InfluxQL is not supported: read at /sensors/{{company}}/readings"));
  }
  co_return ok;
}

}  // namespace dendro
