// The routes of single records.
#include "base/await.h"
#include "coordinator/tables/rules.h"
#include "formats/tables/change_json.h"
#include "formats/tables/query_json.h"
#include "formats/text/json_writer.h"
#include "http/routes/tables/table_routes.h"
#include "storage/record/record_value.h"

namespace dendro {
namespace {

using Action = RecordChange::Action;
using Verdict = ChangeOutcome::Verdict;

constexpr std::size_t versions_per_page = 100;

constexpr Parameter by_alias{"by", "FIELD", "The path has a value of this alias field, in place of the id"};
constexpr Parameter chosen_fields{"fields", "FIELD", "Show only this field", Parameter::Kind::repeated};
constexpr std::array<Parameter, 5> reading_parameters{
    {by_alias,
     chosen_fields,
     {"expand", "FIELD", "Show the record that this field refers to", Parameter::Kind::repeated},
     {"as_of", "TIME", "Show the record as it stood then"},
     {"stamps", "", "Show each field's time and source", Parameter::Kind::boolean}}};
constexpr std::array<Parameter, 3> history_parameters{
    {by_alias, chosen_fields, {"before", "TIME", "Show the versions before this time"}}};
constexpr std::array<Parameter, 4> writing_parameters{
    {by_alias,
     {"time", "TIME", "When this was true; a field that has changed since keeps its value"},
     {"source", "NAME", "Who says so"},
     {"upsert", "", "Let PATCH create the record", Parameter::Kind::boolean}}};

Error no_such_record() { return error(Errc::not_found, "there is no such record"); }

// Those made later sort later, which keeps the disk's writes together.
std::string new_id(Loop& loop) {
  return fmt::format("{:012x}{:016x}", loop.wall_clock() / std::micro::den, loop.random());
}

Task<Result<std::string>> id_in_path(Context& context, TableAccess& access) {
  const std::string_view text = context.path("id");
  if (text.size() > limits::record_id_bytes) co_return access.table->id_value(text).error();
  const auto alias = context.query.find("by");
  if (!alias || *alias == access.table->id_field().name) co_return std::string(text);
  CO_TRY_ASSIGN(const Field* const field, access.table->require(*alias, access.readable));
  if (!field->alias) co_return refuse_field(field->name, "it is no alias");
  CO_TRY_ASSIGN(
      std::string value,
      value_from_text({.name = field->name, .type = field->is_collection() ? FieldType::string : field->type}, text));
  CO_TRY_ASSIGN(auto id, co_await access.tables.resolve(access.table, field->id, std::move(value)));
  if (!id) co_return no_such_record();
  co_return std::move(*id);
}

Result<Projection> projection_in(const Context& context, const TableAccess& access) {
  const std::vector<std::string> chosen = context.query.find_all("fields");
  return project(*access.table, access.readable, chosen.empty() ? std::nullopt : std::optional(chosen));
}

Task<Status> get_record(Context& context) {
  CO_TRY(check_parameters(context, reading_parameters));
  CO_TRY_ASSIGN(TableAccess access, TableAccess::open(context));
  const Catalog& table = *access.table;
  CO_TRY_ASSIGN(Projection projection, projection_in(context, access));
  CO_TRY_ASSIGN(const auto stamps, context.query.boolean("stamps"));
  projection.stamps = stamps == true;
  CO_TRY_ASSIGN(const auto expanded, parse_references(table, access.readable, context.query.find_all("expand")));
  projection.include(table, expanded);
  RecordQuestion question{.wanted = projection.wanted(table)};
  if (const auto as_of = context.query.find("as_of")) {
    CO_TRY_ASSIGN(question.as_of, parse_as_of(table, *as_of, context.loop.wall_clock()));
  }
  FoundRecord found;
  CO_TRY_ASSIGN(found.id, co_await id_in_path(context, access));
  std::vector<std::string> ids{found.id};
  CO_TRY_ASSIGN(auto answers, co_await access.tables.get(access.table, std::move(ids), question, access.quorums));
  found.state = std::move(answers.front());
  if (found.state.empty()) co_return no_such_record();
  if (found.state == forgotten_answer)
    co_return error(Errc::conflict, "the record's history does not reach back to as_of");
  CO_TRY_ASSIGN(auto expander,
                co_await expand_references(context, access, expanded, std::span(&found, 1), question.as_of));
  CO_TRY_ASSIGN(const Record state, Record::parse(found.state));
  std::string json;
  RecordPrinter(table, std::move(projection), std::move(expander)).append_json(json, found.id, state);
  context.exchange.respond(200, json_type, json += '\n');
  co_return ok;
}

// The versions that were in force from the horizon on, the latest first.
Result<std::string> history_json(const RecordPrinter& printer, std::string_view id, std::string_view copy,
                                 std::int64_t horizon, std::int64_t before) {
  TRY_ASSIGN(const Record record, record_of_copy(copy));
  if (record.cells().empty()) return no_such_record();
  std::vector<std::int64_t> times = record.versions();
  horizon = std::max(horizon, record.horizon);
  const auto in_force = std::ranges::upper_bound(times, horizon);
  times.erase(times.begin(), in_force == times.begin() ? in_force : in_force - 1);
  std::erase_if(times, [&](std::int64_t time) { return time >= before; });
  std::string json = R"({"versions":[)";
  for (std::size_t count = 0; !times.empty() && count < versions_per_page && json.size() < limits::query_bytes;
       ++count) {
    printer.append_json(json += count > 0 ? "," : "", id, record.as_of(std::max(before = times.back(), horizon)));
    times.pop_back();
  }
  json += ']';
  if (!times.empty()) append_value_json(json += R"(,"before":)", FieldType::time, integer_value(before));
  return json + "}\n";
}

Task<Status> get_history(Context& context) {
  CO_TRY(check_parameters(context, history_parameters));
  CO_TRY_ASSIGN(TableAccess access, TableAccess::open(context));
  CO_TRY_ASSIGN(Projection projection, projection_in(context, access));
  projection.updated = projection.stamps = true;
  std::int64_t before = end_of_time;
  if (const auto text = context.query.find("before")) {
    CO_TRY_ASSIGN(before, time_from_text("before", *text));
  }
  CO_TRY_ASSIGN(const std::string id, co_await id_in_path(context, access));
  CO_TRY_ASSIGN(const std::string copy, co_await access.tables.get_whole(access.table, id, access.quorums));
  const Schema& schema = access.table->schema();
  const std::int64_t horizon = !schema.has_history()         ? end_of_time
                               : schema.history_versions > 0 ? dawn_of_time
                                                             : context.loop.wall_clock() - schema.history_span;
  const RecordPrinter printer(*access.table, std::move(projection));
  const auto print = [&] { return history_json(printer, id, copy, horizon, before); };
  CO_TRY_ASSIGN(const std::string json, co_await context.compute(print));
  context.exchange.respond(200, json_type, json);
  co_return ok;
}

Task<Result<ChangeOutcome>> make_change(Context& context, TableAccess& access, RecordChange change,
                                        ChangeOptions options) {
  if (const auto time = context.query.find("time"); time && !change.time) {
    CO_TRY_ASSIGN(change.time, time_from_text("time", *time));
  }
  options.source = context.query.find("source").value_or("");
  std::vector<RecordChange> changes;
  changes.push_back(std::move(change));
  CO_TRY_ASSIGN(auto outcomes, co_await access.tables.write(access.table, std::move(changes),
                                                            access.change_options(std::move(options))));
  ChangeOutcome& outcome = outcomes.front();
  if (outcome.verdict == Verdict::rejected) co_return Error{outcome.code, std::move(outcome.reason)};
  if (outcome.verdict == Verdict::absent) co_return no_such_record();
  co_return std::move(outcome);
}

Status respond_with_outcome(Context& context, const TableAccess& access, const std::string& id,
                            const ChangeOutcome& outcome) {
  const Catalog& table = *access.table;
  const bool may_read = context.caller->allows(Right::read, Resource::table(table.name()));
  TRY_ASSIGN(Projection projection,
             project(table, access.readable, may_read ? std::nullopt : std::optional(std::vector<std::string>())));
  TRY_ASSIGN(const Record state, Record::parse(outcome.state));
  std::string json;
  RecordPrinter(table, std::move(projection)).append_json(json, id, state);
  json.back() = ',';
  json += R"("_passed_over":[)";
  for (const FieldId field : outcome.passed_over)
    append_json_string(json += json.back() == '[' ? "" : ",", table.find(field)->name);
  const bool created = outcome.verdict == Verdict::created;
  if (created)
    context.exchange.add_header("Location", fmt::format("/tables/{}/records/{}", table.name(), url_encode(id)));
  context.exchange.respond(created ? 201 : 200, json_type, json += "]}\n");
  return ok;
}

Task<Status> write_record(Context& context) {
  CO_TRY(check_parameters(context, writing_parameters));
  CO_TRY_ASSIGN(TableAccess access, TableAccess::open(context));
  CO_TRY_ASSIGN(const auto upsert, context.query.boolean("upsert"));
  const std::string& method = context.exchange.request().method;
  const Field& id_field = access.table->id_field();
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const json, co_await body.read());
  RecordChange change{.action = method == "POST"                    ? Action::create
                                : method == "PUT" || upsert == true ? Action::upsert
                                                                    : Action::update};
  CO_TRY(read_change(*access.table, *json, {}, change));
  if (change.action == Action::remove) co_return error(Errc::invalid, "a record is deleted with DELETE");
  if (method != "POST") {
    CO_TRY_ASSIGN(std::string id, co_await id_in_path(context, access));
    if (!change.id.empty() && change.id != id)
      co_return refuse_field(id_field.name, "it differs from the id in the path, and an id cannot change");
    change.id = std::move(id);
  } else if (change.id.empty() && !id_field.required && id_field.type == FieldType::string) {
    change.id = new_id(context.loop);
  }
  ChangeOptions options{.wants_state = true};
  for (const Field& field : access.table->schema().columns) {
    if (method == "PUT") options.unset_unless_given.push_back(field.id);
  }
  const std::string id = change.id;
  CO_TRY_ASSIGN(const ChangeOutcome outcome,
                co_await make_change(context, access, std::move(change), std::move(options)));
  co_return respond_with_outcome(context, access, id, outcome);
}

Task<Status> delete_record(Context& context) {
  CO_TRY(check_parameters(context, std::span(writing_parameters).first(3)));
  CO_TRY_ASSIGN(TableAccess access, TableAccess::open(context));
  RecordChange change{.action = Action::remove};
  CO_TRY_ASSIGN(change.id, co_await id_in_path(context, access));
  ChangeOptions options;
  CO_TRY_ASSIGN(const ChangeOutcome outcome,
                co_await make_change(context, access, std::move(change), std::move(options)));
  if (outcome.verdict == Verdict::older)
    co_return error(Errc::conflict, "the record has been written since that time, and stays");
  context.exchange.respond(204);
  co_return ok;
}

}  // namespace

void add_record_routes(Routes& routes) {
  const std::string record = "/tables/{table}/records/{id}";
  const RouteTraits writing{.parameters = writing_parameters, .body = json_type};
  routes.push_back({"POST", "/tables/{table}/records", Right::write, write_record, "Creates a record", writing});
  routes.push_back({"GET", record, Right::read, get_record, "Reads a record", {.parameters = reading_parameters}});
  routes.push_back({"PUT", record, Right::write, write_record,
                    "Stores a record, and unsets the fields that are not given", writing});
  routes.push_back({"PATCH", record, Right::write, write_record, "Changes some fields of a record", writing});
  routes.push_back({"DELETE",
                    record,
                    Right::write,
                    delete_record,
                    "Deletes a record",
                    {.parameters = std::span(writing_parameters).first(3)}});
  routes.push_back({"GET",
                    record + "/history",
                    Right::read,
                    get_history,
                    "Lists a record's versions",
                    {.parameters = history_parameters}});
}

}  // namespace dendro
