// Imports and changes by match, as operations.
#pragma once

#include "coordinator/operations/operation_log.h"
#include "service/tables/imports.h"
#include "service/tables/queries.h"

namespace dendro::service {

template <class Report>
struct Reported {
  Report report;
  OperationOutcome operation;
};

// Each is as the function that it is named after.
Task<Result<Reported<ImportOutcome>>> run_import_file(Session& session, CatalogPtr table, const ImportOptions& import,
                                                      const Quorums& quorums, const OperationOptions& options);
Task<Result<Reported<std::vector<ChangeOutcome>>>> run_import_packed(Session& session, CatalogPtr table,
                                                                     const Quorums& quorums,
                                                                     const OperationOptions& options);
// A deletion that purges also takes the records that match, or did, out of what earlier operations have kept.
Task<Result<Reported<ImportReport>>> run_change_matching(Session& session, CatalogPtr table, MatchedChange wanted,
                                                         const Quorums& quorums, const OperationOptions& options);

}  // namespace dendro::service
