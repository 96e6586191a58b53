#include "service/tables/queries.h"

#include <algorithm>

#include "base/text.h"
#include "service/failures.h"
#include "service/tables/field_rights.h"
#include "service/tables/references.h"

namespace dendro::service {
namespace {

constexpr std::size_t changes_per_write = 512;

// Authorises the query, waits for a turn, and has the query bring the caller's records, with the fields that are shown.
Task<Result<Tables>> begin_query(Session& session, const Catalog& table, const Projection& shown, RecordQuery& query) {
  CO_TRY_ASSIGN(Tables tables, authorize_table(session, Right::read, table.name()));
  CO_TRY(require_readable(session, table, shown.columns));
  CO_TRY(require_readable(session, table, query));
  CO_TRY(co_await session.take_turn());
  query.question.wanted = shown.wanted(table);
  query.question.bounds = readable_records(session, table);
  query.abandoned = session.abandonment();
  co_return tables;
}

Task<Result<std::uint64_t>> count_records(RecordStream& stream) {
  for (std::uint64_t count = 0;;) {
    CO_TRY_ASSIGN(const auto found, co_await stream.next());
    if (found.empty()) co_return count;
    count += found.size();
  }
}

Task<Status> change_all(Session& session, const CatalogPtr& table, RecordStream& stream, const RecordChange& change,
                        const ChangeOptions& options, ImportReport& report) {
  const std::size_t batch = std::clamp<std::size_t>(limits::commit_bytes / encode(change).size(), 1, changes_per_write);
  for (;;) {
    CO_TRY_ASSIGN(std::vector<FoundRecord> found, co_await stream.next());
    if (found.empty()) co_return ok;
    for (std::size_t first = 0; first < found.size(); first += batch) {
      std::vector<RecordChange> changes(std::min(batch, found.size() - first), change);
      for (std::size_t i = 0; i < changes.size(); ++i) changes[i].id = found[first + i].id;
      CO_TRY_ASSIGN(const auto outcomes, co_await write_changes(session, table, std::move(changes), options));
      report.add(std::vector<std::uint64_t>(outcomes.size()), outcomes);
      const auto refused = std::ranges::find(outcomes, ChangeOutcome::Verdict::rejected, &ChangeOutcome::verdict);
      if (refused != outcomes.end())
        co_return error(refused->code, "record {}: {}", in_quotes(found[first + (refused - outcomes.begin())].id),
                        refused->reason);
    }
  }
}

}  // namespace

Task<Result<QueryAnswer>> query_records(Session& session, CatalogPtr table, QueryRequest request) {
  RecordQuery& query = request.query;
  if (query.limit == 0 || query.limit > limits::query_records) {
    co_return error(Errc::invalid, "limit must be from 1 to {}", limits::query_records);
  }
  CO_TRY(require_readable(session, *table, request.expanded));
  if (request.counts) request.projection.columns.clear();
  CO_TRY_ASSIGN(Tables tables, co_await begin_query(session, *table, request.projection, query));

  QueryAnswer answer;
  if (request.counts) {
    RecordStream stream = tables.stream(table, query);
    CO_TRY_ASSIGN(answer.count, co_await count_records(stream));
    answer.page = {.index = plan_query(*table, query).index, .forgotten = stream.forgotten()};
    co_return answer;
  }
  CO_TRY_ASSIGN(answer.page, co_await tables.find(table, query));
  CO_TRY_ASSIGN(answer.expander, co_await expand_references(session, query.quorums, request.expanded,
                                                            answer.page.records, query.question.as_of));
  co_return answer;
}

Task<Result<ImportReport>> change_matching(Session& session, CatalogPtr table, MatchedChange wanted,
                                           const Quorums& quorums, StepLog* log) {
  CO_TRY(authorize_table(session, Right::write, table->name()));
  if (wanted.purges) CO_TRY(session.authorize(Right::admin, Resource::cluster()));
  RecordQuery query{.question = {.filters = wanted.filters}, .quorums = quorums};
  const Projection ids_only;
  CO_TRY_ASSIGN(Tables tables, co_await begin_query(session, *table, ids_only, query));

  // A change to the field whose index is walked could put a record in the way of the walk again.
  const Field* const index = plan_query(*table, query).index;
  const bool moves = index != nullptr && std::ranges::count(wanted.change.edits, index->id, &FieldEdit::field) > 0;
  RecordStream stream = tables.stream(table, std::move(query), !moves);

  const ChangeOptions options{.source = std::move(wanted.source),
                              .quorums = quorums,
                              .filters = std::move(wanted.filters),
                              .purges = wanted.purges,
                              .log = log};
  ImportReport report;
  const Status done = co_await change_all(session, table, stream, wanted.change, options, report);
  if (done) co_return report;
  const std::uint64_t changed = report.updated + report.deleted;
  co_return error(is_cluster_failure(done.error()) && changed > 0 ? Errc::unknown : done.error().code,
                  "{}; {} records were changed before it stopped", done.error().message, changed);
}

Task<Result<RecordExport>> export_records(Session& session, CatalogPtr table, const Projection& shown,
                                          std::vector<Filter> filters, std::optional<std::int64_t> since,
                                          const Quorums& quorums) {
  RecordQuery query{.question = {.filters = std::move(filters), .with_deleted = since.has_value()},
                    .since = std::max<std::int64_t>(since.value_or(0), 0),
                    .quorums = quorums};
  CO_TRY_ASSIGN(Tables tables, co_await begin_query(session, *table, shown, query));
  const Schema& schema = table->schema();
  if (since && std::max(*since, schema.created) < session.time() - schema.deletes_kept) {
    co_return error(Errc::conflict,
                    "deletions that long ago are forgotten: export the whole table, and raise its keep_deletes");
  }
  const std::int64_t next_since = tables.safe_since();
  co_return RecordExport{tables.stream(std::move(table), std::move(query)), next_since};
}

}  // namespace dendro::service
