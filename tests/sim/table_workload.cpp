#include "tests/sim/table_workload.h"

namespace dendro::sim {
namespace {

using ValuesById = std::map<std::string, std::map<FieldId, std::string>>;

template <class Request>
auto ask_tables(Cluster& cluster, Request request) {
  return cluster.ask(cluster.any_ready(),
                     [request](Node& node, std::size_t loop) { return request(Tables(node.coordinator(loop))); });
}

Task<Status> define_at(Tables tables, const char* name, Schema schema) {
  co_return co_await tables.define(name, std::move(schema), false);
}

Task<Status> change_record_at(Tables tables, const char* name, RecordChange change) {
  CO_TRY_ASSIGN(const CatalogPtr table, tables.open(name));
  std::vector<RecordChange> changes{std::move(change)};
  ChangeOptions options;
  CO_TRY_ASSIGN(const auto outcomes, co_await tables.write(table, std::move(changes), std::move(options)));
  if (outcomes.front().verdict == ChangeOutcome::Verdict::rejected)
    co_return Error{outcomes.front().code, outcomes.front().reason};
  co_return ok;
}

Task<Result<ValuesById>> find_at(Tables tables, const char* name, Filter filter) {
  CO_TRY_ASSIGN(const CatalogPtr table, tables.open(name));
  RecordQuery query{.question = {{std::move(filter)}}};
  CO_TRY_ASSIGN(const RecordPage page, co_await tables.find(table, std::move(query)));
  ValuesById records;
  for (const FoundRecord& found : page.records) {
    CO_TRY_ASSIGN(const Record state, Record::parse(found.state));
    for (const Cell& cell : state.cells()) records[found.id][cell.field] = cell.value;
  }
  co_return records;
}

Task<Result<std::optional<std::string>>> resolve_at(Tables tables, const char* name, FieldId field, std::string value) {
  CO_TRY_ASSIGN(const CatalogPtr table, tables.open(name));
  co_return co_await tables.resolve(table, field, std::move(value));
}

}  // namespace

Task<> TableWorkload::audit() {
  if (!defined_) co_await define();
  if (!defined_) co_return violation("a healthy cluster did not define the table");
  co_await audit_table();
}

Task<> TableWorkload::define() {
  Schema schema{.columns = fields(), .deletes_kept = 7 * nanos_per_day};  // Longer than any two clocks differ.
  if (cluster_.one_clock_is_wrong_at_most) schema.ttl = storm_ttl;
  schema.columns.insert(schema.columns.begin(), Field{.name = "id"});
  auto request =
      ask_tables(cluster_, [name = table_, schema](Tables tables) { return define_at(tables, name, schema); });
  const Status done = co_await request;
  if (!done && healthy_) violation("a healthy cluster failed a definition: {}", done.error().message);
  defined_ = defined_ || done;
}

Task<Status> TableWorkload::change_record(RecordChange change) {
  return ask_tables(cluster_,
                    [name = table_, change](Tables tables) { return change_record_at(tables, name, change); });
}

template <class T>
void TableWorkload::count_read(const Result<T>& result, bool must_succeed) {
  if (!result && (must_succeed || healthy_)) violation("a healthy cluster failed a read: {}", result.error().message);
  verdict_.reads += result ? 1 : 0;
}

Task<Result<TableWorkload::Records>> TableWorkload::find(Filter filter, bool must_succeed) {
  auto request = ask_tables(cluster_, [name = table_, filter](Tables tables) { return find_at(tables, name, filter); });
  auto records = co_await request;
  count_read(records, must_succeed);
  co_return records;
}

Task<Result<std::optional<std::string>>> TableWorkload::resolve(FieldId field, std::string value, bool must_succeed) {
  auto request = ask_tables(
      cluster_, [name = table_, field, value](Tables tables) { return resolve_at(tables, name, field, value); });
  auto id = co_await request;
  count_read(id, must_succeed);
  co_return id;
}

std::string_view TableWorkload::value_in(const Values& values, FieldId field) {
  const auto found = values.find(field);
  return found == values.end() ? std::string_view() : found->second;
}

}  // namespace dendro::sim
