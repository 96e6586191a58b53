// The routes that import and export a table.
#include "base/limits_input.h"
#include "coordinator/tables/record_stream.h"
#include "formats/input/blocks.h"
#include "formats/tables/export_options.h"
#include "formats/tables/query_json.h"
#include "formats/tables/record_reader.h"
#include "http/routes/errors.h"
#include "http/routes/tables/table_routes.h"

namespace dendro {
namespace {

// For `dendro import`, which reads the file itself.
Task<Status> get_packed_definition(Context& context) {
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  Schema schema = access.table->schema();
  std::erase_if(schema.columns, [&](const Field& field) {
    return !access.table->covers(access.writable, *access.table->find(field.id));
  });
  context.exchange.respond(200, packed_records_type, encode(std::pair(packed_records_format, schema)));
  co_return ok;
}

// JSON is stored as text, and shown as it is, so what did not come through our own parser goes through it now.
Result<PackedRecords> unpack_records(const Catalog& table, std::string_view body) {
  auto packed = decode<PackedRecords>(body, "body");
  if (!packed || packed->format != packed_records_format)
    return error(Errc::invalid, "the body is not packed records of format {}", packed_records_format);
  if (packed->incarnation != table.schema().incarnation)
    return error(Errc::conflict, "the table has been dropped and defined again");
  if (packed->options.unset_unless_given.size() > limits::table_fields)
    return error(Errc::too_large, "the body names more fields than a table can have");
  for (RecordChange& change : packed->changes) {
    for (FieldEdit& edit : change.edits) {
      const Field* const field = table.find(edit.field);
      if (field == nullptr || field->type != FieldType::json || edit.value.empty()) continue;
      TRY_ASSIGN(edit.value, value_from_text(*field, text_of(edit.value).value_or("")));
    }
  }
  return packed;
}

Task<Status> import_packed(Context& context, TableAccess& access) {
  BufferShare share(context);
  std::string body;
  CO_TRY(co_await share.read_body(body, limits::value_bytes, "the body"));
  CO_TRY_ASSIGN(PackedRecords packed, co_await context.compute([&] { return unpack_records(*access.table, body); }));
  CO_TRY_ASSIGN(const auto outcomes, co_await access.tables.write(access.table, std::move(packed.changes),
                                                                  access.change_options(packed.options)));
  context.exchange.respond(200, packed_records_type, encode(outcomes));
  co_return ok;
}

Task<Status> import_text(Context& context, TableAccess& access, const ImportOptions& options, ImportReport& report) {
  BufferShare body(context);
  BlockCutter cutter(options.read);
  std::optional<RecordReader> reader;
  std::string bytes;
  std::string block;
  const auto read_block = [&]() -> Result<std::optional<std::vector<RecordBatch>>> {
    TRY_ASSIGN(const bool ready, cutter.take(block));
    if (!reader && (ready || cutter.ended())) {
      TRY_ASSIGN(RecordReader opened, RecordReader::open(*access.table, cutter.layout(), options));
      reader.emplace(std::move(opened));
    }
    return ready ? std::optional(reader->read(block, report.faults)) : std::nullopt;
  };
  while (true) {
    CO_TRY_ASSIGN(auto batches, co_await context.compute(read_block));
    if (!batches && cutter.ended()) break;
    if (!batches) {
      bytes.clear();
      CO_TRY(co_await body.read(bytes, limits::block_bytes));
      CO_TRY(co_await context.compute([&] { return cutter.feed(bytes); }));
      continue;
    }
    CO_TRY(body.count_text(block.size()));
    for (RecordBatch& batch : *batches) {
      CO_TRY_ASSIGN(const auto outcomes, co_await access.tables.write(access.table, std::move(batch.changes),
                                                                      access.change_options(reader->change_options())));
      report.add(batch.lines, outcomes);
    }
  }
  for (std::string& notice : cutter.closing_notices(reader->last_line())) report.faults.notice(std::move(notice));
  co_return ok;
}

Task<Status> import_records(Context& context) {
  CO_TRY_ASSIGN(TableAccess access, TableAccess::open(context));
  if (media_type(context.header("Content-Type").value_or("")) == packed_records_type)
    co_return co_await import_packed(context, access);
  CO_TRY(check_content_encoding(context));
  const auto parse = [&, now = context.loop.wall_clock()] {
    return parse_import_options(context.query, Spelling::parameter, now);
  };
  CO_TRY_ASSIGN(const ImportOptions options, co_await context.look_up(parse));
  ImportReport report;
  const Status done = co_await import_text(context, access, options, report);
  if (!done && http_status(done.error().code) >= 500)
    co_return error(Errc::unknown, "{}; it is harmless to send all again, unless rows append or increment",
                    done.error().message);
  const int status = !done ? http_status(done.error().code) : report.faults.rejected > 0 ? 400 : 200;
  context.exchange.respond(status, json_type, report.json(done ? "" : done.error().message));
  co_return ok;
}

Result<RecordQuery> export_query(const TableAccess& access, const ExportOptions& options, const Projection& projection,
                                 std::int64_t now) {
  const Schema& schema = access.table->schema();
  RecordQuery query{.question = {.wanted = projection.wanted(*access.table), .with_deleted = options.since.has_value()},
                    .quorums = access.quorums};
  if (options.since && std::max(*options.since, schema.created) < now - schema.deletes_kept) {
    return error(Errc::conflict,
                 "deletions that long ago are forgotten: export the whole table, and raise its keep_deletes");
  }
  query.since = std::max<std::int64_t>(options.since.value_or(0), 0);
  if (options.match.empty()) return query;
  JsonParser parser;
  const auto json = parser.parse(options.match);
  if (!json) return error(Errc::invalid, "match is not JSON: {}", json.error().message);
  TRY_ASSIGN(query.question.filters, parse_match(*access.table, access.readable, **json));
  return query;
}

// Prints from `next` on, until it has enough to send.
Status print_some(const RecordPrinter& printer, bool as_csv, const std::vector<FoundRecord>& records, std::size_t& next,
                  std::string& text) {
  for (; next < records.size() && text.size() < limits::page_bytes; ++next) {
    TRY_ASSIGN(const Record state, Record::parse(records[next].state));
    as_csv ? printer.append_csv(text, records[next].id, state) : printer.append_json(text, records[next].id, state);
    if (!as_csv) text += '\n';
  }
  return ok;
}

Task<Status> export_records(Context& context) {
  const std::int64_t now = context.loop.wall_clock();
  CO_TRY_ASSIGN(TableAccess access, TableAccess::open(context));
  CO_TRY_ASSIGN(const ExportOptions options, parse_export_options(context.query, Spelling::parameter, now));
  CO_TRY_ASSIGN(Projection projection, project(*access.table, access.readable, options.fields));
  projection.deleted = options.since.has_value();
  CO_TRY_ASSIGN(RecordQuery query, export_query(access, options, projection, now));
  query.abandoned = context.abandonment();
  const RecordPrinter printer(*access.table, std::move(projection));
  const std::int64_t next_since = co_await access.tables.safe_since();
  RecordStream stream = access.tables.stream(access.table, std::move(query));
  CO_TRY_ASSIGN(std::vector<FoundRecord> records, co_await stream.next());

  context.exchange.add_header(next_since_header, time_text(next_since));
  context.exchange.begin(200, options.as_csv ? "text/csv; charset=utf-8" : "application/jsonl");
  if (context.exchange.request().method == "HEAD") co_return ok;
  std::string text = options.as_csv ? printer.csv_header() : "";
  for (std::size_t next = 0; !records.empty() || !text.empty(); text.clear()) {
    CO_TRY(co_await context.compute([&] { return print_some(printer, options.as_csv, records, next, text); }));
    CO_TRY(co_await context.exchange.write(text));
    if (next < records.size() || records.empty()) continue;
    CO_TRY_ASSIGN(records, co_await stream.next());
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
                    {.parameters = import_parameters(), .body = "text/csv,application/jsonl"}});
  routes.push_back({"GET",
                    "/tables/{table}/export",
                    Right::read,
                    export_records,
                    "Streams the records as CSV or JSON Lines",
                    {.query = true, .parameters = export_parameters()}});
}

}  // namespace dendro
