// Finding, changing and exporting the records that match. Each gives up once its client has gone.
#pragma once

#include "coordinator/tables/record_stream.h"
#include "coordinator/tables/tables.h"
#include "formats/tables/query_json.h"
#include "formats/tables/record_reader.h"
#include "service/session.h"

namespace dendro::service {

struct QueryAnswer {
  RecordPage page;
  std::uint64_t count = 0;  // In place of the page's records, if the request only counts.
  RecordPrinter::Expander expander;
};
Task<Result<QueryAnswer>> query_records(Session& session, CatalogPtr table, QueryRequest request);

// A change to make to each record that passes the filters.
struct MatchedChange {
  std::vector<Filter> filters;
  RecordChange change;  // An update or a deletion, without an id.
  std::string source;
  bool purges = false;  // As in ChangeOptions. It takes `admin` on the cluster.
};
// Takes `read` and `write`. Each record is matched again as it is changed. The first that is refused ends the run, and
// the error says how many were changed before it.
Task<Result<ImportReport>> change_matching(Session& session, CatalogPtr table, MatchedChange wanted,
                                           const Quorums& quorums, StepLog* log = nullptr);

struct RecordExport {
  RecordStream records;
  std::int64_t next_since = 0;  // An export since this time misses no change that this one does.
};
// With `since`, only the records that have changed from then on, the deleted ones too.
Task<Result<RecordExport>> export_records(Session& session, CatalogPtr table, const Projection& shown,
                                          std::vector<Filter> filters, std::optional<std::int64_t> since,
                                          const Quorums& quorums);

}  // namespace dendro::service
