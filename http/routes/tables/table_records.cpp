// The routes of single records.
#include "coordinator/tables/rules.h"
#include "formats/tables/change_json.h"
#include "formats/tables/query_json.h"
#include "formats/time_arguments.h"
#include "http/routes/tables/table_routes.h"
#include "service/tables/records.h"

namespace dendro {
namespace {

using Action = RecordChange::Action;

constexpr std::size_t versions_per_page = 100;

constexpr Parameter by_alias{"by", "FIELD", "The path has a value of this alias field, in place of the id"};
constexpr Parameter chosen_fields{"fields", "FIELD", "Show only this field", Parameter::Kind::repeated};
constexpr std::array<Parameter, 5> reading_parameters{
    {by_alias,
     chosen_fields,
     {"expand", "FIELD", "Show the record that this field refers to", Parameter::Kind::repeated},
     {"as_of", "TIME", "Show the record as it stood then"},
     {"stamps", "", "Show each field's time, source and token", Parameter::Kind::boolean}}};
constexpr std::array<Parameter, 3> history_parameters{
    {by_alias, chosen_fields, {"before", "TIME", "Show the versions before this time"}}};
constexpr std::array<Parameter, 4> writing_parameters{
    {by_alias,
     {"time", "TIME", "When this was true; a field that has changed since keeps its value"},
     {"source", "NAME", "Who says so"},
     {"upsert", "", "Let PATCH create the record", Parameter::Kind::boolean}}};

Task<Result<std::string>> id_in_path(Context& context, const TableAccess& access) {
  return service::find_record_id(context.session, access.table, context.path("id"), context.query.find("by"));
}

Result<Projection> projection_in(const Context& context, const TableAccess& access) {
  const std::vector<std::string> chosen = context.query.find_all("fields");
  return project(*access.table, access.readable, chosen.empty() ? std::nullopt : std::optional(chosen));
}

Task<Status> get_record(Context& context) {
  CO_TRY(check_parameters(context, reading_parameters));
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  const Catalog& table = *access.table;
  service::RecordRead read;
  CO_TRY_ASSIGN(read.projection, projection_in(context, access));
  CO_TRY_ASSIGN(const auto stamps, context.query.boolean("stamps"));
  read.projection.stamps = stamps == true;
  CO_TRY_ASSIGN(read.expanded, parse_references(table, access.readable, context.query.find_all("expand")));
  read.projection.include(table, read.expanded);
  if (const auto as_of = context.query.find("as_of")) {
    CO_TRY_ASSIGN(read.as_of, parse_as_of(table, *as_of, context.now()));
  }

  CO_TRY_ASSIGN(const std::string id, co_await id_in_path(context, access));
  CO_TRY_ASSIGN(service::ShownRecord record,
                co_await service::get_record(context.session, access.table, id, read, access.quorums));
  CO_TRY_ASSIGN(const Record state, Record::parse(record.state));
  const RecordPrinter printer(table, std::move(read.projection), std::move(record.expander));
  co_return context.respond_json(200, [&](JsonWriter& json) { printer.write_members(json, id, state); });
}

// A page of the versions, and where the next begins.
Result<std::string> history_json(const RecordPrinter& printer, std::string_view id,
                                 const service::RecordHistory& history) {
  TRY_ASSIGN(const Record record, Record::parse(history.record));
  const std::vector<std::int64_t>& times = history.versions;
  std::string out;
  JsonWriter json(out);
  json.open_object().key("versions").open_array();
  std::size_t shown = 0;
  for (; shown < std::min(times.size(), versions_per_page) && out.size() < limits::query_bytes; ++shown) {
    printer.write_json(json, id, record.as_of(std::max(times[shown], history.horizon)));
  }
  json.close_array();
  if (shown < times.size()) write_field_value(json.key("before"), FieldType::time, integer_value(times[shown - 1]));
  json.close_object().end_line();
  return out;
}

Task<Status> get_history(Context& context) {
  CO_TRY(check_parameters(context, history_parameters));
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  CO_TRY_ASSIGN(Projection projection, projection_in(context, access));
  projection.updated = projection.stamps = true;
  CO_TRY_ASSIGN(const auto given, time_argument(context.query, Spelling::parameter, "before", context.now()));
  const std::int64_t before = given.value_or(end_of_time);

  CO_TRY_ASSIGN(const std::string id, co_await id_in_path(context, access));
  CO_TRY_ASSIGN(const service::RecordHistory history,
                co_await service::get_history(context.session, access.table, id, projection, before, access.quorums));
  const RecordPrinter printer(*access.table, std::move(projection));
  const auto print = [&] { return history_json(printer, id, history); };
  CO_TRY_ASSIGN(const std::string json, co_await context.session.compute(print));
  context.exchange.respond(200, json_type, json);
  co_return ok;
}

Status respond_with_written(Context& context, const Catalog& table, const service::WrittenRecord& written) {
  TRY_ASSIGN(const Record state, Record::parse(written.state));
  if (written.created)
    context.exchange.add_header("Location", fmt::format("/tables/{}/records/{}", table.name(), url_encode(written.id)));
  return context.respond_json(written.created ? 201 : 200, [&](JsonWriter& json) {
    RecordPrinter(table, written.shown).write_members(json, written.id, state);
    json.key("_passed_over").open_array();
    for (const FieldId field : written.passed_over) json.value(table.find(field)->name);
    json.close_array();
  });
}

Task<Status> write_record(Context& context) {
  CO_TRY(check_parameters(context, writing_parameters));
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  CO_TRY_ASSIGN(const auto upsert, context.query.boolean("upsert"));
  const std::string& method = context.exchange.request().method;
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const json, co_await body.read());

  service::RecordWrite write{.replaces = method == "PUT",
                             .source = std::string(context.query.find("source").value_or(""))};
  RecordChange& change = write.change;
  change.action = method == "POST"                    ? Action::create
                  : method == "PUT" || upsert == true ? Action::upsert
                                                      : Action::update;
  CO_TRY(read_change(*access.table, *json, {}, change));
  if (change.action == Action::remove) co_return error(Errc::invalid, "a record is deleted with DELETE");
  if (method != "POST") {
    CO_TRY_ASSIGN(std::string id, co_await id_in_path(context, access));
    if (!change.id.empty() && change.id != id)
      co_return refuse_field(access.table->id_field().name,
                             "it differs from the id in the path, and an id cannot change");
    change.id = std::move(id);
  }
  CO_TRY(take_time_parameter(context, change));
  CO_TRY_ASSIGN(const service::WrittenRecord written,
                co_await service::write_record(context.session, access.table, std::move(write), access.quorums));
  co_return respond_with_written(context, *access.table, written);
}

Task<Status> delete_record(Context& context) {
  CO_TRY(check_parameters(context, std::span(writing_parameters).first(3)));
  CO_TRY_ASSIGN(const TableAccess access, TableAccess::open(context));
  service::RecordWrite write{.source = std::string(context.query.find("source").value_or(""))};
  CO_TRY_ASSIGN(write.change.id, co_await id_in_path(context, access));
  CO_TRY(take_time_parameter(context, write.change));
  CO_TRY(co_await service::delete_record(context.session, access.table, std::move(write), access.quorums));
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
