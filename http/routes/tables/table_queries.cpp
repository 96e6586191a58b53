// The routes that find records by a match, and change or delete them.
#include "base/base64.h"
#include "formats/admin/operation_json.h"
#include "formats/tables/change_json.h"
#include "formats/tables/query_json.h"
#include "formats/tables/record_reader.h"
#include "http/routes/tables/table_routes.h"
#include "service/tables/queries.h"
#include "service/tables/table_operations.h"

namespace dendro {
namespace {

constexpr std::array<Parameter, 2> changing_parameters{
    {{"time", "TIME", "When this was true; a field that has changed since keeps its value"},
     {"source", "NAME", "Who says so"}}};

Status write_page(JsonWriter& json, const std::string& out, const RecordPrinter& printer, const RecordPage& page) {
  json.key("records").open_array();
  for (const FoundRecord& record : page.records) {
    TRY_ASSIGN(const Record state, Record::parse(record.state));
    printer.write_json(json, record.id, state);
    if (out.size() > limits::value_bytes * 4)
      return error(Errc::too_large, "the reply is too large: lower the limit, or choose fields");
  }
  json.close_array();
  if (!page.continuation.empty()) json.member("continuation", encode_base64(page.continuation));
  return ok;
}

Task<Status> query_records(Context& context) {
  CO_TRY(check_parameters(context, {}));
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const asked, co_await body.read());
  CO_TRY_ASSIGN(QueryRequest request, parse_query(*access.table, access.readable, *asked, context.now()));
  request.query.quorums = access.quorums;
  CO_TRY_ASSIGN(service::QueryAnswer answer, co_await service::query_records(context.session, access.table, request));

  std::string reply;
  JsonWriter json(reply);
  json.open_object();
  if (request.counts) {
    json.member("count", answer.count);
  } else {
    const RecordPrinter printer(*access.table, std::move(request.projection), std::move(answer.expander));
    const auto print = [&] { return write_page(json, reply, printer, answer.page); };
    CO_TRY(co_await context.session.compute(print));
    CO_TRY(context.session.output().grow_to(reply.size()));
  }
  if (answer.page.forgotten > 0) json.member("beyond_history", answer.page.forgotten);
  if (request.explains) json.key("index").text_or_null(answer.page.index != nullptr ? answer.page.index->name : "");
  json.close_object().end_line();
  context.exchange.respond(200, json_type, reply);
  co_return ok;
}

// The change to make to each record, which has no id yet.
Result<RecordChange> change_in(const Context& context, const TableAccess& access, const JsonNode& json, bool deletes) {
  const JsonNode* const set = json.find("set");
  bool well_formed = json.find("match") != nullptr && (deletes || set != nullptr);
  for (const JsonNode& member : json)
    well_formed = well_formed && (member.key == "match" || (!deletes && member.key == "set"));
  if (!well_formed) {
    return error(Errc::invalid, R"(the body must be {{"match": {{...}}{}}}; an empty match is every record)",
                 deletes ? "" : R"(, "set": {...})");
  }
  RecordChange change{.action = deletes ? RecordChange::Action::remove : RecordChange::Action::update};
  if (!deletes) TRY(read_change(*access.table, *set, {}, change));
  if (!change.id.empty() || (!deletes && change.action == RecordChange::Action::remove))
    return error(Errc::invalid, "set takes neither an id nor _deleted");
  TRY(take_time_parameter(context, change));
  return change;
}

Task<Status> change_matching(Context& context, bool deletes) {
  CO_TRY_ASSIGN(const OperationOptions operation, take_operation_options(context.query));
  CO_TRY(check_parameters(context, changing_parameters));
  // Said first, as the match would otherwise be refused for one of its fields.
  CO_TRY(context.session.authorize(Right::read, Resource::table(context.path("table"))));
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const asked, co_await body.read());
  service::MatchedChange wanted{.source = std::string(context.query.find("source").value_or(""))};
  CO_TRY_ASSIGN(wanted.change, change_in(context, access, *asked, deletes));
  CO_TRY_ASSIGN(wanted.filters, parse_match(*access.table, access.readable, *asked->find("match")));
  CO_TRY_ASSIGN(const auto changed, co_await service::run_change_matching(
                                        context.session, access.table, std::move(wanted), access.quorums, operation));
  const ImportReport& report = changed.report;
  co_return context.respond_json(200, [&](JsonWriter& json) {
    json.member(deletes ? "deleted" : "updated", report.updated + report.deleted).member("older", report.older);
    write_outcome(json.member("dry_run", operation.dry_run), changed.operation);
  });
}

Task<Status> update_matching(Context& context) { return change_matching(context, false); }
Task<Status> delete_matching(Context& context) { return change_matching(context, true); }

}  // namespace

void add_record_query_routes(Routes& routes) {
  const RouteTraits changing{.parameters = changing_parameters, .body = json_type, .is_operation = true};
  routes.push_back({"POST", "/tables/{table}/query", Right::read, query_records, "Finds records", {.body = json_type}});
  routes.push_back(
      {"POST", "/tables/{table}/update", Right::write, update_matching, "Changes the records that match", changing});
  routes.push_back(
      {"POST", "/tables/{table}/delete", Right::write, delete_matching, "Deletes the records that match", changing});
}

}  // namespace dendro
