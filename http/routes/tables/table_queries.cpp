// The routes that find records by a match, and change or delete them.
#include "base/base64.h"
#include "base/text.h"
#include "coordinator/tables/record_stream.h"
#include "formats/tables/change_json.h"
#include "formats/tables/query_json.h"
#include "formats/tables/record_reader.h"
#include "formats/text/json_writer.h"
#include "http/routes/errors.h"
#include "http/routes/tables/table_routes.h"

namespace dendro {
namespace {

constexpr std::size_t changes_per_write = 512;
constexpr std::array<Parameter, 2> changing_parameters{
    {{"time", "TIME", "When this was true; a field that has changed since keeps its value"},
     {"source", "NAME", "Who says so"}}};

Task<Result<std::uint64_t>> count_records(RecordStream& stream) {
  for (std::uint64_t count = 0;;) {
    CO_TRY_ASSIGN(const auto found, co_await stream.next());
    if (found.empty()) co_return count;
    count += found.size();
  }
}

Result<std::string> records_json(const RecordPrinter& printer, const RecordPage& page) {
  std::string json = R"({"records":[)";
  for (const FoundRecord& record : page.records) {
    TRY_ASSIGN(const Record state, Record::parse(record.state));
    printer.append_json(json += json.back() == '[' ? "" : ",", record.id, state);
    if (json.size() > limits::value_bytes * 4)
      return error(Errc::too_large, "the reply is too large: lower the limit, or choose fields");
  }
  json += ']';
  if (!page.continuation.empty()) json += fmt::format(R"(,"continuation":"{}")", encode_base64(page.continuation));
  return json;
}

Task<Status> query_records(Context& context) {
  CO_TRY(check_parameters(context, {}));
  CO_TRY_ASSIGN(TableAccess access, TableAccess::open(context));
  const Catalog& table = *access.table;
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const json, co_await body.read());
  CO_TRY_ASSIGN(QueryRequest request, parse_query(table, access.readable, *json, context.loop.wall_clock()));
  request.query.quorums = access.quorums;
  request.query.abandoned = context.abandonment();

  std::string reply;
  RecordPage page;
  BufferShare share(context);
  if (request.counts) {
    RecordStream stream = access.tables.stream(access.table, request.query);
    CO_TRY_ASSIGN(const std::uint64_t count, co_await count_records(stream));
    page = {.index = plan_query(table, request.query).index, .forgotten = stream.forgotten()};
    reply = fmt::format(R"({{"count":{})", count);
  } else {
    CO_TRY_ASSIGN(page, co_await access.tables.find(access.table, request.query));
    CO_TRY_ASSIGN(auto expander, co_await expand_references(context, access, request.expanded, page.records,
                                                            request.query.question.as_of));
    const RecordPrinter printer(table, std::move(request.projection), std::move(expander));
    const auto print = [&] { return records_json(printer, page); };
    CO_TRY_ASSIGN(reply, co_await context.compute(print));
    CO_TRY(share.grow_to(reply.size()));
  }
  if (page.forgotten > 0) reply += fmt::format(R"(,"beyond_history":{})", page.forgotten);
  if (request.explains) reply += R"(,"index":)" + (page.index != nullptr ? json_string(page.index->name) : "null");
  context.exchange.respond(200, json_type, reply += "}\n");
  if (share.held()) co_await context.exchange.flush();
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
  if (const auto time = context.query.find("time"); time && !change.time) {
    TRY_ASSIGN(change.time, time_from_text("time", *time));
  }
  return change;
}

// Each record is matched again as it is changed. The first that is refused ends the run.
Task<Status> change_all(TableAccess& access, RecordStream& stream, const RecordChange& change,
                        const ChangeOptions& options, ImportReport& report) {
  const std::size_t batch = std::clamp<std::size_t>(limits::commit_bytes / encode(change).size(), 1, changes_per_write);
  for (;;) {
    CO_TRY_ASSIGN(std::vector<FoundRecord> found, co_await stream.next());
    if (found.empty()) co_return ok;
    for (std::size_t first = 0; first < found.size(); first += batch) {
      std::vector<RecordChange> changes(std::min(batch, found.size() - first), change);
      for (std::size_t i = 0; i < changes.size(); ++i) changes[i].id = found[first + i].id;
      CO_TRY_ASSIGN(const auto outcomes, co_await access.tables.write(access.table, std::move(changes), options));
      report.add(std::vector<std::uint64_t>(outcomes.size()), outcomes);
      const auto refused = std::ranges::find(outcomes, ChangeOutcome::Verdict::rejected, &ChangeOutcome::verdict);
      if (refused != outcomes.end())
        co_return error(refused->code, "record {}: {}", in_quotes(found[first + (refused - outcomes.begin())].id),
                        refused->reason);
    }
  }
}

Task<Status> change_matching(Context& context, bool deletes) {
  CO_TRY(check_parameters(context, changing_parameters));
  CO_TRY(context.caller->require(Right::read, Resource::table(context.path("table"))));
  CO_TRY_ASSIGN(TableAccess access, TableAccess::open(context));
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const json, co_await body.read());
  CO_TRY_ASSIGN(const RecordChange change, change_in(context, access, *json, deletes));
  ChangeOptions options = access.change_options({.source = std::string(context.query.find("source").value_or(""))});
  CO_TRY_ASSIGN(options.filters, parse_match(*access.table, access.readable, *json->find("match")));

  RecordQuery query{.question = {options.filters, std::vector<FieldId>()}, .quorums = access.quorums};
  query.abandoned = context.abandonment();
  // A change to the field whose index is walked could put a record in the way of the walk again.
  const Field* const index = plan_query(*access.table, query).index;
  const bool moves = index != nullptr && std::ranges::count(change.edits, index->id, &FieldEdit::field) > 0;
  RecordStream stream = access.tables.stream(access.table, std::move(query), !moves);
  ImportReport report;
  const Status done = co_await change_all(access, stream, change, options, report);
  const std::uint64_t changed = report.updated + report.deleted;
  if (!done) {
    const bool passing = http_status(done.error().code) == 503;
    co_return error(passing && changed > 0 ? Errc::unknown : done.error().code,
                    "{}; {} records were changed before it stopped", done.error().message, changed);
  }
  context.exchange.respond(
      200, json_type,
      fmt::format("{{\"{}\":{},\"older\":{}}}\n", deletes ? "deleted" : "updated", changed, report.older));
  co_return ok;
}

Task<Status> update_matching(Context& context) { return change_matching(context, false); }
Task<Status> delete_matching(Context& context) { return change_matching(context, true); }

}  // namespace

void add_record_query_routes(Routes& routes) {
  const RouteTraits changing{.query = true, .parameters = changing_parameters, .body = json_type};
  routes.push_back({"POST",
                    "/tables/{table}/query",
                    Right::read,
                    query_records,
                    "Finds records",
                    {.query = true, .body = json_type}});
  routes.push_back(
      {"POST", "/tables/{table}/update", Right::write, update_matching, "Changes the records that match", changing});
  routes.push_back(
      {"POST", "/tables/{table}/delete", Right::write, delete_matching, "Deletes the records that match", changing});
}

}  // namespace dendro
