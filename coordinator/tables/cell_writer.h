#pragma once

#include <optional>

#include "coordinator/tables/draft.h"

namespace dendro {

// Turns checked edits into the cells and increments of a draft, and notes those that came too late.
class CellWriter {
 public:
  // What is no later than `deleted` is only for the history.
  CellWriter(Draft& draft, bool only_differences, std::int64_t deleted);
  Status apply(const Field& field, const FieldEdit& edit);
  void assign(const Field& field, std::string_view value);

  // True if some field gets a new cell that shows.
  bool changed() const { return changed_; }
  // How the record stood at the change's time, if that has passed and the change takes its place in the history.
  const std::optional<Record>& past() const { return past_; }

 private:
  void assign_in_past(const Field& field, std::string_view value);
  void pass_over(FieldId field);
  Status increment(const Field& field, std::int64_t amount);
  void change_collection(const Field& field, FieldEdit::Verb verb, std::string_view element);
  // The time of the field's last whole value, or of the record's deletion.
  std::int64_t base_of(FieldId field) const { return std::max(draft_.record.time_of(field), deleted_); }

  Draft& draft_;
  bool only_differences_;
  std::int64_t deleted_;
  std::optional<Record> past_;
  bool changed_ = false;
};

}  // namespace dendro
