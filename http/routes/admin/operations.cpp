// The routes behind `dendro audit`, `undo`, `purge` and `settings`.
#include "service/operations/operations.h"
#include "formats/admin/operation_json.h"
#include "formats/text/time_text.h"
#include "http/routes/route.h"
#include "service/admin/cluster.h"
#include "service/operations/audit.h"
#include "service/operations/drops.h"
#include "service/operations/undo.h"
#include "service/sensors/companies.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 1> opening_parameters{
    {{"action", "NAME", "What its requests will do, as the audit log names that"}}};

Task<Status> get_audit(Context& context) {
  std::string zone;
  if (const auto company = context.query.find("company")) {
    CO_TRY_ASSIGN(const Company settings, service::company_settings(context.session, std::string(*company)));
    zone = settings.timezone;
  }
  const auto parse = [&, now = context.now()] {
    return parse_audit_request(context.query, Spelling::parameter, now, zone);
  };
  CO_TRY_ASSIGN(const AuditRequest request, co_await context.session.look_up(parse));
  CO_TRY_ASSIGN(const auto entries, co_await service::read_audit(context.session, request.range, request.limit));
  const std::string body = co_await context.session.compute([&] { return audit_json(entries); });
  context.exchange.respond(200, json_type, body);
  co_return ok;
}

Task<Status> open_operation(Context& context) {
  CO_TRY(Given::check(context.query, Spelling::parameter, opening_parameters, {}));
  const auto action = context.query.find("action");
  if (!action) co_return error(Errc::invalid, "the parameter action is required");
  CO_TRY_ASSIGN(const OperationOutcome opened, co_await service::open_operation(context.session, std::string(*action)));
  co_return context.respond_json(200, [&](JsonWriter& json) { write_outcome(json, opened); });
}

Result<bool> is_dry_run(const Context& context) {
  TRY(Given::check(context.query, Spelling::parameter, operation_parameters().first(1), {}));
  TRY_ASSIGN(const auto dry_run, context.query.boolean("dry_run"));
  return dry_run == true;
}

Task<Status> undo_operation(Context& context) {
  CO_TRY_ASSIGN(const bool dry_run, is_dry_run(context));
  CO_TRY_ASSIGN(const OperationId id, parse_operation_id(context.path("id")));
  CO_TRY_ASSIGN(OperationOutcome outcome, co_await service::undo_operation(context.session, id, dry_run));
  const std::uint64_t restored = outcome.effect.added + std::exchange(outcome.effect.changed, 0);
  co_return context.respond_json(200, [&](JsonWriter& json) {
    json.member("undoes", id.text())
        .member("restored", restored)
        .member("left", outcome.effect.left)
        .member("dry_run", dry_run);
    write_outcome(json, outcome);
  });
}

Task<Status> purge_operation(Context& context) {
  CO_TRY_ASSIGN(const bool dry_run, is_dry_run(context));
  CO_TRY_ASSIGN(const OperationId id, parse_operation_id(context.path("id")));
  CO_TRY_ASSIGN(const OperationOutcome outcome, co_await service::purge_operation(context.session, id, dry_run));
  co_return context.respond_json(200,
                                 [&](JsonWriter& json) { write_outcome(json.member("dry_run", dry_run), outcome); });
}

Status respond_with_settings(Context& context) {
  TRY_ASSIGN(const std::int64_t length, service::undo_for(context.session));
  return context.respond_json(200, [&](JsonWriter& json) { json.member("undo_for", duration_text(length)); });
}

Task<Status> get_settings(Context& context) {
  CO_TRY(context.query.allow_only({}));
  co_return respond_with_settings(context);
}

Task<Status> put_settings(Context& context) {
  CO_TRY_ASSIGN(const auto length, parse_undo_for(context.query, Spelling::parameter));
  if (!length) co_return error(Errc::invalid, "the parameter undo_for is required");
  CO_TRY(co_await service::set_undo_for(context.session, *length));
  co_return respond_with_settings(context);
}

}  // namespace

Task<Status> answer_drop(Context& context, BucketId owner, std::string_view count_name) {
  CO_TRY_ASSIGN(const OperationOptions options, take_operation_options(context.query));
  // A parameter that was meant to narrow it must not be passed over.
  CO_TRY(Given::check(context.query, Spelling::parameter, operation_parameters(), {}));
  CO_TRY_ASSIGN(const OperationOutcome outcome, co_await service::drop_owner(context.session, owner, options));
  co_return context.respond_json(200, [&](JsonWriter& json) {
    json.member("dropped", owner.name).member(count_name, outcome.effect.erased).member("dry_run", outcome.dry_run);
    write_outcome(json, outcome);
  });
}

void add_operation_routes(Routes& routes) {
  const std::span<const Parameter> dry_run = operation_parameters().first(1);
  routes.push_back({"GET",
                    "/audit",
                    Right::read,
                    get_audit,
                    "Lists the entries of the audit log that the caller may read, the newest first",
                    {.check = Check::handler, .parameters = audit_parameters()}});
  routes.push_back({"POST",
                    "/operations",
                    Right::none,
                    open_operation,
                    "Gives an id to an operation that is to take several requests",
                    {.check = Check::handler, .parameters = opening_parameters}});
  routes.push_back({"POST",
                    "/operations/{id}/undo",
                    Right::write,
                    undo_operation,
                    "Undoes an operation",
                    {.check = Check::handler, .parameters = dry_run}});
  routes.push_back({"POST",
                    "/operations/{id}/purge",
                    Right::admin,
                    purge_operation,
                    "Erases for good what an operation has kept for its undo",
                    {.parameters = dry_run}});
  routes.push_back({"GET", "/settings", Right::read, get_settings, "Shows the cluster's settings"});
  routes.push_back({"PUT",
                    "/settings",
                    Right::admin,
                    put_settings,
                    "Changes the cluster's settings",
                    {.parameters = settings_parameters()}});
}

}  // namespace dendro
