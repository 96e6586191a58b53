#include "http/routes/tables/table_routes.h"

#include "formats/quorums.h"
#include "formats/tables/schema_json.h"
#include "formats/tables/value_text.h"
#include "formats/time_arguments.h"
#include "service/operations/operations.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 1> defining_parameters{
    {{"drop_fields", "", "Drop the fields that the definition leaves out, with their values",
      Parameter::Kind::boolean}}};

Task<Status> list_tables(Context& context) {
  CO_TRY(context.query.allow_only({}));
  CO_TRY_ASSIGN(const auto names, service::list_tables(context.session));
  co_return context.respond_json(200, [&](JsonWriter& json) { json.key("tables").array_of(names); });
}

Status respond_with_definition(Context& context, int status) {
  TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  context.exchange.respond(status, json_type, schema_json(*access.table, access.readable) + '\n');
  return ok;
}

Task<Status> get_table(Context& context) {
  CO_TRY(context.query.allow_only({}));
  co_return respond_with_definition(context, 200);
}

Task<Status> define_table(Context& context) {
  CO_TRY(check_parameters(context, defining_parameters));
  CO_TRY_ASSIGN(const auto drop_fields, context.query.boolean("drop_fields"));
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const json, co_await body.read());
  CO_TRY_ASSIGN(Schema schema, parse_schema(*json));
  const std::string name(context.path("table"));
  CO_TRY_ASSIGN(const bool is_new,
                co_await service::define_table(context.session, name, std::move(schema), drop_fields == true));
  co_return respond_with_definition(context, is_new ? 201 : 200);
}

Task<Status> drop_table(Context& context) {
  return answer_drop(context, service::table_owner(std::string(context.path("table"))), "records");
}

}  // namespace

Result<TableAccess> TableAccess::open(const Context& context) {
  TRY_ASSIGN(service::TableView view, service::open_table(context.session, context.path("table")));
  TRY_ASSIGN(const Quorums quorums, parse_quorums(context.query));
  return TableAccess{std::move(view), quorums};
}

Status take_time_parameter(const Context& context, RecordChange& change) {
  TRY_ASSIGN(const auto time, time_argument(context.query, Spelling::parameter, "time", context.now()));
  if (!change.time) change.time = time;
  return ok;
}

Status check_parameters(const Context& context, std::span<const Parameter> known) {
  TRY(Given::check(context.query, Spelling::parameter, known, {"r", "pr", "w", "dw", "pw"}));
  return ok;
}

void add_table_routes(Routes& routes) {
  routes.push_back({"GET",
                    "/tables",
                    Right::read,
                    list_tables,
                    "Lists the tables that the caller may read",
                    {.check = Check::handler}});
  routes.push_back({"GET", "/tables/{table}", Right::read, get_table, "Shows a table's definition"});
  routes.push_back({"PUT",
                    "/tables/{table}",
                    Right::admin,
                    define_table,
                    "Defines a table, or changes its definition",
                    {.parameters = defining_parameters, .body = json_type}});
  routes.push_back({"DELETE",
                    "/tables/{table}",
                    Right::admin,
                    drop_table,
                    "Drops a table with all its records",
                    {.is_operation = true}});
  add_record_routes(routes);
  add_record_query_routes(routes);
  add_table_transfer_routes(routes);
}

}  // namespace dendro
