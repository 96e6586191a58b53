// Tables as a whole.
#pragma once

#include "coordinator/tables/tables.h"
#include "service/session.h"

namespace dendro::service {

// A table, and the fields that the caller may read and write. With those, a front end can parse a request and name what
// is wrong with it. The calls below take only the table, and check the fields again.
struct TableView {
  CatalogPtr table;
  FieldGroups readable;
  FieldGroups writable;
};

// For a caller with any right on the table.
Result<TableView> open_table(Session& session, std::string_view name);
// Those that the caller may read.
Result<std::vector<std::string>> list_tables(Session& session);

// As Tables::define(), with `admin` on the table. Returns true if the table is new.
Task<Result<bool>> define_table(Session& session, const std::string& name, Schema wanted, bool may_drop_fields);

}  // namespace dendro::service
