// The routes for marks and renames.
#include "formats/admin/operation_json.h"
#include "http/routes/json_body.h"
#include "http/routes/sensors/sensor_routes.h"
#include "service/sensors/companies.h"
#include "service/sensors/marks.h"
#include "service/sensors/rename.h"

namespace dendro {
namespace {

// The members of a JSON body count as parameters.
Task<Status> add_body_to_query(Context& context) {
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const json, co_await body.read());
  if (!json->is(JsonNode::Type::object)) co_return error(Errc::invalid, "the body must be a JSON object");
  for (const JsonNode& member : *json) {
    if (member.is(JsonNode::Type::array) || member.is(JsonNode::Type::object))
      co_return error(Errc::invalid, "{} must be a single value", in_quotes(member.key));
    if (!member.is(JsonNode::Type::null)) context.query.add(member.key, member.text);
  }
  co_return ok;
}

Status respond_with_mark(Context& context, int status, service::MarkOutcome outcome) {
  const std::uint64_t readings = std::exchange(outcome.operation.effect.changed, 0);
  return context.respond_json(status, [&](JsonWriter& json) {
    write_mark(json, outcome.mark);
    write_outcome(json.member("readings", readings).member("dry_run", outcome.operation.dry_run), outcome.operation);
  });
}

Task<Status> post_mark(Context& context) {
  const std::string company(context.path("company"));
  CO_TRY(co_await add_body_to_query(context));
  CO_TRY_ASSIGN(const OperationOptions options, take_operation_options(context.query));
  CO_TRY_ASSIGN(const Company settings, service::company_settings(context.session, company));
  const auto parse = [&, now = context.now()] {
    return parse_mark(context.query, Spelling::parameter, now, settings.timezone);
  };
  CO_TRY_ASSIGN(SpanMark mark, co_await context.session.look_up(parse));
  CO_TRY_ASSIGN(auto outcome, co_await service::add_mark(context.session, company, std::move(mark), options.dry_run));
  co_return respond_with_mark(context, options.dry_run ? 200 : 201, std::move(outcome));
}

Task<Status> delete_mark(Context& context) {
  CO_TRY(context.query.allow_only({}));
  const std::string company(context.path("company"));
  const std::string id(context.path("id"));
  CO_TRY_ASSIGN(auto outcome, co_await service::remove_mark(context.session, company, id));
  co_return respond_with_mark(context, 200, std::move(outcome));
}

Task<Status> get_marks(Context& context) {
  CO_TRY_ASSIGN(const QueryOptions options, co_await parse_selection(context, parse_selection_options));
  CO_TRY_ASSIGN(const auto marks, co_await service::list_marks(context.session, options.query));
  const auto print = [&] {
    std::string text;
    JsonWriter json(text);
    json.open_array();
    for (const SpanMark& mark : marks) {
      write_mark(json.open_object(), mark);
      json.close_object();
    }
    json.close_array().end_line();
    return text;
  };
  const std::string body = co_await context.session.compute(print);
  context.exchange.respond(200, json_type, body);
  co_return ok;
}

Task<Status> post_rename(Context& context) {
  const std::string company(context.path("company"));
  CO_TRY(co_await add_body_to_query(context));
  CO_TRY_ASSIGN(const OperationOptions options, take_operation_options(context.query));
  CO_TRY_ASSIGN(const SeriesRename rename, parse_rename(context.query, Spelling::parameter));
  CO_TRY_ASSIGN(OperationOutcome outcome, co_await service::rename_series(context.session, company, rename, options));
  const std::uint64_t renamed = std::exchange(outcome.effect.erased, 0);
  co_return context.respond_json(200, [&](JsonWriter& json) {
    write_outcome(json.member("renamed", renamed).member("dry_run", outcome.dry_run), outcome);
  });
}

}  // namespace

void add_correction_routes(Routes& routes) {
  const std::string marks = "/sensors/{company}/marks";
  routes.push_back({"GET", marks, Right::read, get_marks, "Lists the marks", {.parameters = selection_parameters()}});
  routes.push_back({"POST",
                    marks,
                    Right::write,
                    post_mark,
                    "Marks a span of some series",
                    {.parameters = mark_parameters(), .body = json_type, .is_operation = true}});
  routes.push_back({"DELETE", marks + "/{id}", Right::write, delete_mark, "Removes a mark"});
  routes.push_back({"POST",
                    "/sensors/{company}/rename",
                    Right::write,
                    post_rename,
                    "Renames a serial or a channel",
                    {.parameters = rename_parameters(), .body = json_type, .is_operation = true}});
}

}  // namespace dendro
