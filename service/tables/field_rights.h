// What keeps the calls on tables within the groups of fields and the match that a token has.
#pragma once

#include "coordinator/tables/tables.h"
#include "formats/tables/record_printer.h"
#include "service/session.h"

namespace dendro::service {

Result<Tables> authorize_table(Session& session, Right right, std::string_view table);

// Each is Errc::forbidden if it names a field that the caller may not read. A match or an order would give the values
// of such a field away as surely as showing them.
Status require_readable(const Session& session, const Catalog& table, std::span<const Field* const> fields);
Status require_readable(const Session& session, const Catalog& table, const RecordQuery& query);

// The records that the caller may read.
RecordBounds readable_records(const Session& session, const Catalog& table);

// Makes the changes as Tables::write() does, within the caller's fields and records, and under the caller's token.
Task<Result<std::vector<ChangeOutcome>>> write_changes(Session& session, CatalogPtr table,
                                                       std::vector<RecordChange> changes, ChangeOptions options);
// The same for Tables::undo(). `log` may be null.
Task<Result<Effect>> undo_step(Session& session, CatalogPtr table, std::string step, StepLog* log);

// The record, encoded, with only its own fields and those that are shown.
std::string only_shown(const Record& record, const Catalog& table, const Projection& shown);

}  // namespace dendro::service
