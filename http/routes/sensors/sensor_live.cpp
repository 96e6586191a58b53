// The write routes of InfluxDB 1, 2 and 3. Their clients send a batch again after a 5xx, and drop it after a 4xx.
#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/shipment.h"
#include "formats/quorums.h"
#include "http/routes/errors.h"
#include "http/routes/sensors/sensor_routes.h"
#include "service/sensors/companies.h"
#include "service/sensors/live.h"

namespace dendro {
namespace {

enum class Api : std::uint8_t { v1, v2, v3 };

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
    json.member(api == Api::v2 ? "message" : "error", failure.message);
  }));
}

// Some are taken although they mean nothing here, as clients send them unasked.
Status check_parameters(const Query& query) {
  static constexpr std::array<std::string_view, 19> known{"db",
                                                          "bucket",
                                                          "precision",
                                                          "consistency",
                                                          "allow_future",
                                                          "serial_column",
                                                          "r",
                                                          "pr",
                                                          "w",
                                                          "dw",
                                                          "pw",
                                                          "rp",
                                                          "org",
                                                          "orgID",
                                                          "u",
                                                          "p",
                                                          "token",
                                                          "no_sync",
                                                          "accept_partial"};
  TRY(query.allow_only(known));
  for (const std::string_view name : known) {
    if (const auto values = query.find_all(name);
        std::ranges::adjacent_find(values, std::not_equal_to()) != values.end())
      return error(Errc::invalid, "the parameter {} is given twice", name);
  }
  if (query.find("accept_partial").value_or("true") == "true") return ok;
  return error(Errc::invalid, "accept_partial can only be true: the good lines of a batch are always stored");
}

// InfluxDB's weaker levels get the default quorum.
Result<bool> wants_all_replicas(const Query& query) {
  const std::string_view level = query.find("consistency").value_or("");
  if (level.empty() || named_one_of(level, {"any", "one", "quorum", "all"})) return named_one_of(level, {"all"});
  return error(Errc::invalid, "consistency is any, one, quorum or all, not {}", in_quotes(level));
}

// InfluxDB 3 has words for the units, and infers one by default.
std::string_view precision_in(const Query& query) {
  const std::string_view given = query.find("precision").value_or("auto");
  for (const auto& [word, unit] :
       {std::pair("auto", ""), {"second", "s"}, {"millisecond", "ms"}, {"microsecond", "us"}, {"nanosecond", "ns"}}) {
    if (given == word) return unit;
  }
  return given;
}

// A bucket may be a database and a retention policy. A company that has all of that name goes first.
std::optional<std::string_view> company_in(Context& context, Api api) {
  const auto name = context.query.find(api == Api::v2 ? "bucket" : "db");
  if (api != Api::v2 || !name || name->find('/') == std::string_view::npos) return name;
  return service::is_set_up(context.session, std::string(*name)) ? name : name->substr(0, name->find('/'));
}

Task<Result<IngestReport>> write_lines(Context& context, Api api) {
  const auto company = company_in(context, api);
  if (!company)
    co_return error(Errc::invalid, "the parameter {} must name the company", api == Api::v2 ? "bucket" : "db");
  CO_TRY(service::authorize_company(context.session, Right::write, *company));
  CO_TRY(check_parameters(context.query));
  CO_TRY(check_content_encoding(context));
  CO_TRY_ASSIGN(Quorums quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const bool wants_all, wants_all_replicas(context.query));
  if (!quorums.w && wants_all) {
    CO_TRY_ASSIGN(quorums.w, parse_quorum("consistency", "all"));
  }
  CO_TRY_ASSIGN(ReadOptions options, live_options(precision_in(context.query), context.now()));
  CO_TRY_ASSIGN(Company settings, service::company_settings(context.session, std::string(*company)));
  options.naming = std::move(settings.naming);
  if (const auto tag = context.query.find("serial_column")) options.named_columns.emplace_back(Role::serial, *tag);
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
    context.exchange.add_header(notice_header, report->notices[i]);
  }
  if (report->problems.empty()) {
    context.exchange.respond(204);
    co_return ok;
  }
  std::string message = fmt::format("partial write: {} rejected, {} conflicting, and the rest is stored",
                                    report->rejected, report->conflicts);
  for (std::size_t i = 0; i < std::min(report->kinds.size(), problems_told); ++i)
    message += "; " + report->kinds[i].text();
  respond_failure(context, api, {Errc::invalid, std::move(message)});
  co_return ok;
}

}  // namespace

Task<Status> post_influx_v1(Context& context) { return answer_lines(context, Api::v1); }

Task<Status> post_influx_v2(Context& context) { return answer_lines(context, Api::v2); }

Task<Status> post_influx_v3(Context& context) { return answer_lines(context, Api::v3); }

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
