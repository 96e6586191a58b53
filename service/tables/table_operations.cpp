#include "service/tables/table_operations.h"

#include "base/limits_tables.h"
#include "coordinator/operations/steps.h"
#include "coordinator/tables/record_step.h"
#include "service/operations/operations.h"
#include "service/tables/field_rights.h"

namespace dendro::service {
namespace {

Result<OperationLog> begin_on_table(Session& session, const Catalog& table, std::string action, const Quorums& quorums,
                                    const OperationOptions& options) {
  TRY(authorize_table(session, Right::write, table.name()));
  AuditHead head{.action = std::move(action), .reversal = {UndoMethod::By::steps}};
  return begin_operation(session, table_owner(table.name()), std::move(head), options, {quorums});
}

template <class Report>
Task<Result<Reported<Report>>> finished(const Catalog& table, OperationLog& log, Task<Result<Report>> work) {
  CO_TRY_ASSIGN(Report report, co_await work);
  const BucketId bucket = table.bucket();
  CO_TRY_ASSIGN(const OperationOutcome operation, co_await log.finish(bucket));
  co_return Reported<Report>{std::move(report), operation};
}

Task<Result<std::set<std::string>>> ids_matching(Session& session, CatalogPtr table, std::vector<Filter> filters,
                                                 const Quorums& quorums) {
  const Projection ids_only;
  CO_TRY_ASSIGN(RecordExport found, co_await export_records(session, table, ids_only, std::move(filters), {}, quorums));
  for (std::set<std::string> ids;;) {
    CO_TRY_ASSIGN(std::vector<FoundRecord> records, co_await found.records.next());
    if (records.empty()) co_return ids;
    for (FoundRecord& record : records) ids.insert(std::move(record.id));
  }
}

// A record that has been deleted already may still have its history, or be in the step of the operation that did so.
// Those are counted as erased.
Task<Status> purge_deleted(Session& session, CatalogPtr table, const std::vector<Filter>& filters,
                           const Quorums& quorums, OperationLog& log) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  CO_TRY_ASSIGN(std::set<std::string> ids, co_await ids_matching(session, table, filters, quorums));
  CO_TRY_ASSIGN(std::vector<RecordChange> deleted, co_await Tables(*cluster).deleted_matching(table, filters, quorums));
  for (const RecordChange& change : deleted) ids.insert(change.id);
  const StepPicker is_purged = [&](std::string_view id, const Record& before, const Record& after) {
    if (before.exists() && !after.exists() && passes_all(filters, before) && ids.emplace(id).second)
      deleted.push_back({.id = std::string(id), .action = RecordChange::Action::remove, .time = after.updated()});
    return ids.contains(std::string(id));
  };
  const StepRewrite rewrite = [&](std::string_view step) -> Result<std::string> {
    TRY_ASSIGN(std::string rest, step_without(step, is_purged));
    return log.dry_run() ? std::string(step) : rest;
  };
  const BucketId bucket = table->bucket();
  CO_TRY(co_await rewrite_steps(*cluster, bucket, rewrite));
  const Effect effect{.erased = deleted.size()};
  CO_TRY(co_await log.note(bucket, effect));
  for (std::span<const RecordChange> rest = deleted; !rest.empty() && !log.dry_run();) {
    const auto some = rest.first(std::min(rest.size(), limits::record_changes));
    rest = rest.subspan(some.size());
    std::vector<RecordChange> changes(some.begin(), some.end());
    ChangeOptions for_good{.quorums = quorums, .purges = true};
    CO_TRY(co_await write_changes(session, table, std::move(changes), std::move(for_good)));
  }
  co_return ok;
}

}  // namespace

Task<Result<Reported<ImportOutcome>>> run_import_file(Session& session, CatalogPtr table, const ImportOptions& import,
                                                      const Quorums& quorums, const OperationOptions& options) {
  CO_TRY_ASSIGN(OperationLog log, begin_on_table(session, *table, "import", quorums, options));
  co_return co_await finished(*table, log, import_file(session, table, import, quorums, &log));
}

Task<Result<Reported<std::vector<ChangeOutcome>>>> run_import_packed(Session& session, CatalogPtr table,
                                                                     const Quorums& quorums,
                                                                     const OperationOptions& options) {
  CO_TRY_ASSIGN(OperationLog log, begin_on_table(session, *table, "import", quorums, options));
  co_return co_await finished(*table, log, import_packed(session, table, quorums, &log));
}

Task<Result<Reported<ImportReport>>> run_change_matching(Session& session, CatalogPtr table, MatchedChange wanted,
                                                         const Quorums& quorums, const OperationOptions& options) {
  const bool deletes = wanted.change.action == RecordChange::Action::remove;
  CO_TRY_ASSIGN(OperationLog log, begin_on_table(session, *table, deletes ? "delete" : "update", quorums, options));
  wanted.purges = deletes && log.purges();
  if (wanted.purges || (deletes && options.purge && options.dry_run))
    CO_TRY(co_await purge_deleted(session, table, wanted.filters, quorums, log));
  co_return co_await finished(*table, log, change_matching(session, table, std::move(wanted), quorums, &log));
}

}  // namespace dendro::service
