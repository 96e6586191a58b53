#include "http/routes/tables/table_routes.h"

#include "base/await.h"
#include "formats/quorums.h"
#include "formats/tables/schema_json.h"
#include "formats/text/json_writer.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 1> defining_parameters{
    {{"drop_fields", "", "Drop the fields that the definition leaves out, with their values",
      Parameter::Kind::boolean}}};

Task<Status> list_tables(Context& context) {
  CO_TRY(context.query.allow_only({}));
  std::string list;
  for (const std::string& name : context.tables.names()) {
    if (context.caller->allows(Right::read, Resource::table(name)))
      append_json_string(list += list.empty() ? "" : ",", name);
  }
  context.exchange.respond(200, json_type, fmt::format("{{\"tables\":[{}]}}\n", list));
  co_return ok;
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
  Tables& tables = context.tables;
  const bool existed = static_cast<bool>(tables.open(name));
  CO_TRY(co_await tables.define(name, std::move(schema), drop_fields == true));
  co_return respond_with_definition(context, existed ? 200 : 201);
}

Task<Status> drop_table(Context& context) {
  CO_TRY(context.query.allow_only({}));
  CO_TRY(co_await context.tables.drop(std::string(context.path("table"))));
  context.exchange.respond(204);
  co_return ok;
}

}  // namespace

Result<TableAccess> TableAccess::open(const Context& context) {
  const std::string_view name = context.path("table");
  TableAccess access{
      context.tables, {}, context.caller->groups(Right::read, name), context.caller->groups(Right::write, name), {}};
  TRY_ASSIGN(access.table, access.tables.open(name));
  TRY_ASSIGN(access.quorums, parse_quorums(context.query));
  return access;
}

ChangeOptions TableAccess::change_options(ChangeOptions options) const {
  options.quorums = quorums;
  options.readable = readable;
  options.writable = writable;
  return options;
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
  routes.push_back(
      {"DELETE", "/tables/{table}", Right::admin, drop_table, "Drops a table with all its records", {.query = true}});
  add_record_routes(routes);
  add_record_query_routes(routes);
  add_table_transfer_routes(routes);
}

}  // namespace dendro
