// The routes that import and export a table.
#include "formats/admin/operation_json.h"
#include "formats/tables/export_options.h"
#include "formats/tables/query_json.h"
#include "formats/tables/record_reader.h"
#include "http/routes/errors.h"
#include "http/routes/tables/table_routes.h"
#include "service/tables/imports.h"
#include "service/tables/queries.h"
#include "service/tables/table_operations.h"

namespace dendro {
namespace {

// For `dendro import`, which reads the file itself.
Task<Status> get_packed_definition(Context& context) {
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  CO_TRY_ASSIGN(const Schema schema, service::writable_schema(context.session, *access.table));
  context.exchange.respond(200, packed_records_type, encode(std::pair(packed_records_format, schema)));
  co_return ok;
}

Task<Status> import_records(Context& context) {
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  CO_TRY_ASSIGN(const OperationOptions operation, take_operation_options(context.query));
  if (media_type(context.header("Content-Type").value_or("")) == packed_records_type) {
    CO_TRY_ASSIGN(const auto imported,
                  co_await service::run_import_packed(context.session, access.table, access.quorums, operation));
    if (imported.operation.id) context.exchange.add_header(operation_header, imported.operation.id->text());
    context.exchange.respond(200, packed_records_type, encode(imported.report));
    co_return ok;
  }
  CO_TRY(check_content_encoding(context));
  const auto parse = [&, now = context.now()] { return parse_import_options(context.query, Spelling::parameter, now); };
  CO_TRY_ASSIGN(const ImportOptions options, co_await context.session.look_up(parse));
  CO_TRY_ASSIGN(const auto imported,
                co_await service::run_import_file(context.session, access.table, options, access.quorums, operation));
  const service::ImportOutcome& outcome = imported.report;
  const Status& finished = outcome.finished;
  const int status = !finished ? http_status(finished.error()) : outcome.report.faults.rejected > 0 ? 400 : 200;
  context.exchange.respond(status, json_type,
                           outcome.report.json(imported.operation, finished ? "" : finished.error().message));
  co_return ok;
}

Result<std::vector<Filter>> filters_in(const TableAccess& access, const std::string& match) {
  if (match.empty()) return std::vector<Filter>();
  JsonParser parser;
  const auto json = parser.parse(match);
  if (!json) return error(Errc::invalid, "match is not JSON: {}", json.error().message);
  return parse_match(*access.table, access.readable, **json);
}

// Prints from `next` on, until it has enough to send.
Status print_some(const RecordPrinter& printer, bool as_csv, const std::vector<FoundRecord>& records, std::size_t& next,
                  std::string& text) {
  for (; next < records.size() && text.size() < limits::page_bytes; ++next) {
    TRY_ASSIGN(const Record state, Record::parse(records[next].state));
    if (as_csv) {
      printer.append_csv(text, records[next].id, state);
    } else {
      JsonWriter json(text);
      printer.write_json(json, records[next].id, state);
      json.end_line();
    }
  }
  return ok;
}

Task<Status> export_records(Context& context) {
  const std::int64_t now = context.now();
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  CO_TRY_ASSIGN(const ExportOptions options, parse_export_options(context.query, Spelling::parameter, now));
  CO_TRY_ASSIGN(Projection projection, project(*access.table, access.readable, options.fields));
  projection.deleted = options.since.has_value();
  CO_TRY_ASSIGN(std::vector<Filter> filters, filters_in(access, options.match));
  CO_TRY_ASSIGN(service::RecordExport found,
                co_await service::export_records(context.session, access.table, projection, std::move(filters),
                                                 options.since, access.quorums));
  const RecordPrinter printer(*access.table, std::move(projection));
  CO_TRY_ASSIGN(std::vector<FoundRecord> records, co_await found.records.next());

  context.exchange.add_header(next_since_header, time_text(found.next_since));
  context.exchange.begin(200, options.as_csv ? "text/csv; charset=utf-8" : "application/jsonl");
  if (context.exchange.request().method == "HEAD") co_return ok;
  std::string text = options.as_csv ? printer.csv_header() : "";
  for (std::size_t next = 0; !records.empty() || !text.empty(); text.clear()) {
    CO_TRY(co_await context.session.compute([&] { return print_some(printer, options.as_csv, records, next, text); }));
    CO_TRY(co_await context.exchange.write(text));
    if (next < records.size() || records.empty()) continue;
    CO_TRY_ASSIGN(records, co_await found.records.next());
    next = 0;
  }
  co_return ok;
}

}  // namespace

void add_table_transfer_routes(Routes& routes) {
  routes.push_back({"GET", "/tables/{table}/import", Right::write, get_packed_definition,
                    "Gives the definition, packed, to a client that packs records"});
  routes.push_back({"POST",
                    "/tables/{table}/import",
                    Right::write,
                    import_records,
                    "Stores and deletes the records in CSV or JSON Lines",
                    {.parameters = import_parameters(), .body = "text/csv,application/jsonl", .is_operation = true}});
  routes.push_back({"GET",
                    "/tables/{table}/export",
                    Right::read,
                    export_records,
                    "Streams the records as CSV or JSON Lines",
                    {.parameters = export_parameters()}});
}

}  // namespace dendro
