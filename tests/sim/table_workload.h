#pragma once

#include "coordinator/tables/tables.h"
#include "tests/sim/history.h"

namespace dendro::sim {

// The part that the workloads of tables share. Each has a table of its own, which it defines amid the faults.
class TableWorkload : public Checked {
 public:
  TableWorkload(Cluster& cluster, const char* table) : Checked(cluster), table_(table) {}

  Task<> step() final { return defined_ ? use_table() : define(); }
  Task<> audit() final;

 protected:
  using Values = std::map<FieldId, std::string>;
  using Records = std::map<std::string, Values>;  // By id.

  // Those after the id. They are numbered from `first_field + 1`.
  virtual std::vector<Field> fields() = 0;
  virtual Task<> use_table() = 0;
  virtual Task<> audit_table() = 0;

  Task<> define();
  // A change that is rejected is a failure, with the code of its rejection.
  Task<Status> change_record(RecordChange change);
  // These two count as checked reads. With `must_succeed`, or once the cluster is healthy, a failure is a violation.
  Task<Result<Records>> find(Filter filter, bool must_succeed);
  Task<Result<std::optional<std::string>>> resolve(FieldId field, std::string value, bool must_succeed);

  // Empty if the field is not set.
  static std::string_view value_in(const Values& values, FieldId field);

 private:
  template <class T>
  void count_read(const Result<T>& result, bool must_succeed);

  const char* table_;
  bool defined_ = false;
};

}  // namespace dendro::sim
