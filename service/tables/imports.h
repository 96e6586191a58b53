// Importing records.
#pragma once

#include "formats/tables/record_reader.h"
#include "service/session.h"

namespace dendro::service {

// Both read the session's upload, and take `write` on the table. `log` is as in ChangeOptions.

struct ImportOutcome {
  ImportReport report;
  Status finished = ok;  // The mistake in the file at which it was given up on. What came before is stored.
};
// Imports CSV or JSON Lines as they arrive. Only a failure of the cluster is an error.
Task<Result<ImportOutcome>> import_file(Session& session, CatalogPtr table, const ImportOptions& options,
                                        const Quorums& quorums, StepLog* log = nullptr);
// Imports one batch that the client has packed.
Task<Result<std::vector<ChangeOutcome>>> import_packed(Session& session, CatalogPtr table, const Quorums& quorums,
                                                       StepLog* log = nullptr);

// What a client needs in order to pack: the definition, with the fields that the caller may write.
Result<Schema> writable_schema(Session& session, const Catalog& table);

}  // namespace dendro::service
