#pragma once

#include <vector>

#include "coordinator/tables/draft.h"

namespace dendro {

// Checks the edits of one change, in their order, against the table's rules and the writer's rights.
class EditChecker {
 public:
  EditChecker(const Draft& draft, bool checks_values)
      : draft_(draft), table_(draft.table), checks_values_(checks_values), given_(table_.schema().next_field) {}

  Status check(const FieldEdit& edit);
  Status check_required() const;
  bool given(FieldId field) const { return given_[field]; }

 private:
  const Draft& draft_;
  const Catalog& table_;
  bool checks_values_;
  std::vector<bool> given_;
  FieldId last_edited_ = 0;  // By an add or a remove, which may be followed by more of those.
};

}  // namespace dendro
