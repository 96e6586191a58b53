#pragma once

#include <vector>

#include "coordinator/tables/catalog.h"
#include "coordinator/tables/changes.h"

namespace dendro {

// Checks the edits of one change, in their order, against the table's rules and the writer's rights.
class EditChecker {
 public:
  EditChecker(const Catalog& table, const ChangeOptions& options, bool checks_values)
      : table_(table), options_(options), checks_values_(checks_values), given_(table.schema().next_field) {}

  Status check(const FieldEdit& edit);
  Status check_required() const;
  bool given(FieldId field) const { return given_[field]; }

 private:
  const Catalog& table_;
  const ChangeOptions& options_;
  bool checks_values_;
  std::vector<bool> given_;
  FieldId last_edited_ = 0;  // By an add or a remove, which may be followed by more of those.
};

}  // namespace dendro
