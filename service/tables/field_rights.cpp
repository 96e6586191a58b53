#include "service/tables/field_rights.h"

#include <algorithm>

#include "formats/tables/query_json.h"

namespace dendro::service {
namespace {

void confine_to_caller(const Session& session, const Catalog& table, ChangeOptions& options) {
  TableScope scope = session.permissions().scope(table.name());
  options.read_bounds = bounds_of(table, scope.read);
  options.write_bounds = bounds_of(table, scope.write);
  options.readable = std::move(scope.read.groups);
  options.writable = std::move(scope.write.groups);
  options.token = session.token_id();
}

}  // namespace

Result<Tables> authorize_table(Session& session, Right right, std::string_view table) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize(right, Resource::table(table)));
  return Tables(*cluster);
}

Status require_readable(const Session& session, const Catalog& table, std::span<const Field* const> fields) {
  const FieldGroups readable = session.permissions().groups(Right::read, table.name());
  if (readable.all) return ok;
  for (const Field* const field : fields) TRY(table.require(field->name, readable));
  return ok;
}

Status require_readable(const Session& session, const Catalog& table, const RecordQuery& query) {
  std::vector<const Field*> named;
  const auto name = [&](FieldId id) {
    if (const Field* const field = table.find(id)) named.push_back(field);
  };
  for (const Filter& filter : query.question.filters) name(filter.field);
  for (const SortKey key : query.sort) name(key.field);
  return require_readable(session, table, named);
}

RecordBounds readable_records(const Session& session, const Catalog& table) {
  return bounds_of(table, session.permissions().reach(Right::read, table.name()));
}

Task<Result<std::vector<ChangeOutcome>>> write_changes(Session& session, CatalogPtr table,
                                                       std::vector<RecordChange> changes, ChangeOptions options) {
  CO_TRY_ASSIGN(Tables tables, authorize_table(session, Right::write, table->name()));
  // A whole saved record would replace every field, so only a restore may give one.
  if (std::ranges::any_of(changes, [](const RecordChange& change) { return !change.saved.empty(); })) {
    co_return error(Errc::invalid, "a change must name the fields that it writes");
  }
  confine_to_caller(session, *table, options);
  co_return co_await tables.write(std::move(table), std::move(changes), std::move(options));
}

Task<Result<Effect>> undo_step(Session& session, CatalogPtr table, std::string step, StepLog* log) {
  CO_TRY_ASSIGN(Tables tables, authorize_table(session, Right::write, table->name()));
  ChangeOptions options{.log = log};
  confine_to_caller(session, *table, options);
  co_return co_await tables.undo(std::move(table), std::move(step), std::move(options));
}

std::string only_shown(const Record& record, const Catalog& table, const Projection& shown) {
  const auto wanted = shown.wanted(table);
  Record kept;
  kept.first = record.first;
  kept.horizon = record.horizon;
  kept.erased = record.erased;
  for (const Cell& cell : record.cells()) {
    if (cell.field < first_field || !wanted || std::ranges::binary_search(*wanted, cell.field)) kept.add(cell);
  }
  return kept.encode();
}

}  // namespace dendro::service
