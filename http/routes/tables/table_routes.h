// What the routes of tables share.
#pragma once

#include "coordinator/tables/tables.h"
#include "formats/tables/record_printer.h"
#include "http/routes/json_body.h"

namespace dendro {

// The table in the path, and what the caller may do with it.
struct TableAccess {
  Tables tables;
  CatalogPtr table;
  FieldGroups readable;
  FieldGroups writable;
  Quorums quorums;

  static Result<TableAccess> open(const Context& context);
  ChangeOptions change_options(ChangeOptions options) const;
};

// Refuses a parameter that is neither among those nor a quorum.
Status check_parameters(const Context& context, std::span<const Parameter> known);

// Reads the records that these refer to in the `expanded` fields. What it returns prints them in place of their ids.
Task<Result<RecordPrinter::Expander>> expand_references(Context& context, const TableAccess& access,
                                                        const std::vector<const Field*>& expanded,
                                                        std::span<const FoundRecord> records, std::int64_t as_of);

void add_record_routes(Routes& routes);
void add_record_query_routes(Routes& routes);
void add_table_transfer_routes(Routes& routes);

}  // namespace dendro
