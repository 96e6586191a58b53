#pragma once

#include "coordinator/tables/query.h"
#include "formats/tables/record_printer.h"
#include "service/session.h"

namespace dendro::service {

// Reads the records that these refer to in the `expanded` fields, with the caller's rights on their tables. What it
// returns prints them in place of their ids.
Task<Result<RecordPrinter::Expander>> expand_references(Session& session, const Quorums& quorums,
                                                        const std::vector<const Field*>& expanded,
                                                        std::span<const FoundRecord> records, std::int64_t as_of);

}  // namespace dendro::service
