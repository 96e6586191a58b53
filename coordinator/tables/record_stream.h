#pragma once

#include <map>
#include <unordered_set>
#include "coordinator/quorum/scan.h"
#include "coordinator/tables/query.h"

namespace dendro {

// The records that match a query, in the order of its plan, and as fresh as a read. Its sort and limit are left to the
// caller.
class RecordStream {
 public:
  // It begins after the record that had this FoundRecord::place, if any. `wanted` is how many the caller expects to
  // take.
  RecordStream(Coordinator& coordinator, CatalogPtr table, RecordQuery query, QueryPlan plan, std::string after,
               std::size_t wanted);

  // None at the end.
  Task<Result<std::vector<FoundRecord>>> next();
  // How many records so far had been written by the query's time, but no longer know how they stood.
  std::uint64_t forgotten() const { return forgotten_; }

 private:
  bool open_next_range();
  Status check_index() const;
  Status take_indexed(Found found, std::vector<FoundRecord>& records);
  // Those whose places are up to `place`, or all.
  void take_moved(std::optional<std::string_view> place, std::vector<FoundRecord>& records);

  Coordinator& coordinator_;
  CatalogPtr table_;
  QueryPlan plan_;
  ScanSpec spec_;
  std::string after_;
  std::size_t next_range_ = 0;
  std::optional<Scan> scan_;
  std::uint64_t forgotten_ = 0;
  // A record that changes under a scan may be met only at a term that it has left. It waits here for its new place.
  std::map<std::string, FoundRecord> moved_;
  std::unordered_set<std::uint64_t> taken_;  // Hashes of ids, up to a limit.
};

}  // namespace dendro
