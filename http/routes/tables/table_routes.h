// What the routes of tables share.
#pragma once

#include "http/routes/json_body.h"
#include "service/tables/tables.h"

namespace dendro {

// The table in the path, and what the caller may do with it.
struct TableAccess : service::TableView {
  Quorums quorums;

  static Result<TableAccess> open(const Context& context);
};

// Refuses a parameter that is neither among those nor a quorum.
Status check_parameters(const Context& context, std::span<const Parameter> known);

// Gives a change the `time` of the URL, unless it has its own.
Status take_time_parameter(const Context& context, RecordChange& change);

void add_record_routes(Routes& routes);
void add_record_query_routes(Routes& routes);
void add_table_transfer_routes(Routes& routes);

}  // namespace dendro
