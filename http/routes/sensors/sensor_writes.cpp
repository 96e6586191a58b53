// The routes that store files and erase readings.
#include "base/text.h"
#include "formats/admin/operation_json.h"
#include "formats/quorums.h"
#include "formats/text/time_text.h"
#include "http/routes/errors.h"
#include "http/routes/late_response.h"
#include "http/routes/sensors/sensor_routes.h"
#include "service/sensors/companies.h"
#include "service/sensors/erase.h"
#include "service/sensors/ingest.h"
#include "service/sensors/profiles.h"

namespace dendro {
namespace {

int status_of(const IngestReport& report) { return report.rejected > 0 ? 400 : report.conflicts > 0 ? 409 : 200; }

Result<OnConflict> packed_on_conflict(const Query& query) {
  if (query.find("replace") == "span") return OnConflict::correct;
  TRY_ASSIGN(const auto replace, query.boolean("replace"));
  return replace == true ? OnConflict::replace : OnConflict::refuse;
}

Task<Status> post_packed(Context& context, std::string company, const Quorums& quorums,
                         const OperationOptions& operation) {
  static constexpr std::array<std::string_view, 6> known{"r", "pr", "w", "dw", "pw", "replace"};
  CO_TRY(context.query.allow_only(known));
  CO_TRY_ASSIGN(const OnConflict on_conflict, packed_on_conflict(context.query));
  constexpr std::array offers{json_type, packed_type};
  const bool explain = negotiate(context.header("Accept"), offers) != 1;
  CO_TRY_ASSIGN(
      service::PackedOutcome outcome,
      co_await service::ingest_packed(context.session, std::move(company), on_conflict, explain, quorums, operation));
  if (const auto* const report = std::get_if<IngestReport>(&outcome.report)) {
    context.exchange.respond(status_of(*report), json_type, report->json(outcome.operation));
    co_return ok;
  }
  auto& written = std::get<WriteReportEncoder>(outcome.report);
  const Effect& effect = outcome.operation.effect;
  if (outcome.operation.id) context.exchange.add_header(operation_header, outcome.operation.id->text());
  context.exchange.add_header(erased_header, std::to_string(effect.erased + effect.changed));
  context.exchange.add_header(corrected_header, std::to_string(written.corrected()));
  if (!written.notice().empty()) context.exchange.add_header(notice_header, written.notice());
  LateResponse response(context.exchange,
                        written.has_expired()     ? 400
                        : written.has_conflicts() ? 409
                                                  : 200,
                        packed_type);
  std::deque<std::string> pieces = std::move(written).finish();
  for (; pieces.size() > 1; pieces.pop_front()) CO_TRY(co_await response.put(pieces.front()));
  co_return co_await response.finish(pieces.front());
}

Task<Status> post_file(Context& context, std::string company, const Quorums& quorums,
                       const OperationOptions& operation) {
  CO_TRY_ASSIGN(const Company settings, service::company_settings(context.session, company));
  const std::vector<std::string> path = context.query.take("file");
  context.query.take("event");  // ChirpStack adds it to each of its posts.
  // A zone or an encoding may have to be read from the disk.
  const auto parse = [&, now = context.now()] {
    return parse_read_options(context.query, Spelling::parameter, now, settings);
  };
  CO_TRY_ASSIGN(ReadOptions options, co_await context.session.look_up(parse));
  CO_TRY_ASSIGN(std::vector<Profile> profiles, co_await service::list_profiles(context.session, company));
  const bool needs_answers =
      !profiles.empty() || context.query.find("profile") || context.query.find("serial_from_path");
  const service::FileAnswers answers{{std::move(profiles), context.query, Spelling::parameter, context.now(), settings},
                                     path.empty() ? "" : path.front()};
  CO_TRY_ASSIGN(const service::FileOutcome outcome,
                co_await service::ingest_file(context.session, std::move(company), std::move(options), quorums,
                                              operation, needs_answers ? &answers : nullptr));
  if (!outcome.finished) {
    const Error& mistake = outcome.finished.error();
    context.exchange.respond(http_status(mistake), json_type, outcome.report.json(outcome.operation, mistake.message));
    co_return ok;
  }
  context.exchange.respond(
      status_of(outcome.report), json_type,
      outcome.report.json(outcome.operation, {}, outcome.previews.empty() ? nullptr : &outcome.previews));
  co_return ok;
}

}  // namespace

Task<Status> post_readings(Context& context) {
  std::string company(context.path("company"));
  CO_TRY(service::authorize_company(context.session, Right::write, company));
  CO_TRY_ASSIGN(const Quorums quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const OperationOptions operation, take_operation_options(context.query));
  CO_TRY(check_content_encoding(context));
  if (equals_ignoring_case(media_type(context.header("Content-Type").value_or("")), packed_type)) {
    co_return co_await post_packed(context, std::move(company), quorums, operation);
  }
  co_return co_await post_file(context, std::move(company), quorums, operation);
}

Task<Status> delete_readings(Context& context) {
  CO_TRY_ASSIGN(const OperationOptions operation, take_operation_options(context.query));
  CO_TRY_ASSIGN(const QueryOptions options, co_await parse_selection(context, parse_erase_options));
  CO_TRY_ASSIGN(const auto erased, co_await service::erase_readings(context.session, options.query, operation));
  LateResponse response(context.exchange, 200, json_type);
  std::string text;
  JsonWriter json(text);
  write_outcome(json.open_object().member("dry_run", operation.dry_run), erased.operation);
  json.member("from", time_text(options.query.span.from)).member("to", time_text(options.query.span.to));
  json.key("series").open_array();
  for (const auto& [series, count] : erased.counts) {
    json.open_object().member("serial", series.serial).member("channel", series.channel);
    json.member("count", count).close_object();
    if (text.size() < limits::whole_answer_bytes) continue;
    CO_TRY(co_await response.put(text));
    text.clear();
  }
  json.close_array().close_object().end_line();
  co_return co_await response.finish(text);
}

}  // namespace dendro
