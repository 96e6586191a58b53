#pragma once

#include "base/task.h"
#include "coordinator/tables/changes.h"
#include "coordinator/tables/query.h"

namespace dendro {

class RecordStream;
class Coordinator;

struct RecordPage {
  std::vector<FoundRecord> records;
  std::string continuation;  // Empty at the end.
  const Field* index = nullptr;
  std::uint64_t forgotten = 0;  // As RecordStream says.
};

// Defines, writes and reads tables across the cluster, from one loop. Errors are as for Objects.
class Tables {
 public:
  explicit Tables(Coordinator& coordinator) : coordinator_(coordinator) {}

  // Errc::not_found if there is no such table. Neither waits.
  Result<CatalogPtr> open(std::string_view name) const;
  std::vector<std::string> names() const;
  // Creates the table, or changes it. Unless `may_drop_fields`, it refuses a definition that leaves a field out.
  Task<Status> define(std::string name, Schema wanted, bool may_drop_fields);
  // As a backup has it.
  Task<Status> restore(std::string name, Schema saved);
  // Erases its records, and then forgets it.
  Task<Status> drop(std::string name);

  // Makes the changes, at most limits::record_changes, as if in order. One that is rejected holds up no other. After a
  // failure, any of them may have been made.
  Task<Result<std::vector<ChangeOutcome>>> write(CatalogPtr table, std::vector<RecordChange> changes,
                                                 ChangeOptions options);

  // Takes back the changes of a step that ChangeOptions::log was given, within the options' groups and bounds. A record
  // counts as `left` if some of it stays as it is: it has changed since, is out of reach, or another has its alias.
  // Repeating it is harmless. It needs format level 2.
  Task<Result<Effect>> undo(CatalogPtr table, std::string step, ChangeOptions options);

  // The replicas' answers, in the order of the ids.
  Task<Result<std::vector<std::string>>> get(CatalogPtr table, std::vector<std::string> ids, RecordQuestion question,
                                             Quorums quorums);
  // A whole copy, with its history. Empty if there is none.
  Task<Result<std::string>> get_whole(CatalogPtr table, std::string id, Quorums quorums);
  // The id of the record that has this value in an alias field, if any does.
  Task<Result<std::optional<std::string>>> resolve(CatalogPtr table, FieldId field, std::string value);

  Task<Result<RecordPage>> find(CatalogPtr table, RecordQuery query);
  // All that match, whatever the sort and the limit.
  RecordStream stream(CatalogPtr table, RecordQuery query, bool may_use_index = true);
  // A removal for each deleted record whose history has a version that passes the filters. It reads the whole table.
  Task<Result<std::vector<RecordChange>>> deleted_matching(CatalogPtr table, std::vector<Filter> filters,
                                                           Quorums quorums);
  // A RecordQuery::since which misses no change that a query begun now may miss.
  std::int64_t safe_since() const;

 private:
  Coordinator& coordinator_;
};

// Fills new indexes and empties dropped ones, on all nodes. It acts on the node that leads.
Task<Status> maintain_indexes(Coordinator& coordinator);

}  // namespace dendro
