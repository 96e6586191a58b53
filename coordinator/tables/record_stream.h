#pragma once

#include "coordinator/quorum/scan.h"
#include "coordinator/tables/query.h"

namespace dendro {

// The records that match a query, in the order of its plan, and as fresh as a read. Its sort and limit are left to the
// caller.
class RecordStream {
 public:
  // It begins after the record that had this FoundRecord::place, if any. `wanted` is how many the caller expects to
  // take.
  RecordStream(Shard& shard, CatalogPtr table, RecordQuery query, QueryPlan plan, std::string after,
               std::size_t wanted);

  // None at the end.
  Task<Result<std::vector<FoundRecord>>> next();
  // How many records so far had been written by the query's time, but no longer know how they stood.
  std::uint64_t forgotten() const { return forgotten_; }

 private:
  bool open_next_range();
  Status check_index() const;

  Shard& shard_;
  CatalogPtr table_;
  QueryPlan plan_;
  ScanSpec spec_;
  std::string after_;
  std::size_t next_range_ = 0;
  std::optional<Scan> scan_;
  std::uint64_t forgotten_ = 0;
};

}  // namespace dendro
