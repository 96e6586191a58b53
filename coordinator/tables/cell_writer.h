#pragma once

#include <optional>
#include <vector>

#include "coordinator/tables/catalog.h"
#include "coordinator/tables/changes.h"
#include "storage/record/record.h"

namespace dendro {

inline std::string slot_of(Slot kind, std::string_view rest) { return static_cast<char>(kind) + std::string(rest); }

// One change to one record, while it is being worked out.
struct Draft {
  std::int64_t now = 0;
  std::string_view source;
  Record record;          // What the key holds, with its history.
  Record state;           // What it shows before the change.
  std::int64_t time = 0;  // Of the change.
  Record delta;           // The cells that the change adds.
  std::vector<std::pair<FieldId, std::int64_t>> increments;
  ChangeOutcome outcome;

  void put(FieldId field, std::string_view value, std::string_view slot = {}) {
    delta.add({.field = field, .slot = slot, .time = time, .source = source, .value = value});
  }
};

// Turns checked edits into the cells and increments of a draft, and notes those that came too late.
class CellWriter {
 public:
  CellWriter(const Catalog& table, const ChangeOptions& options, Draft& draft, bool only_differences,
             std::uint64_t random);
  void apply(const Field& field, const FieldEdit& edit);
  void assign(const Field& field, std::string_view value);

  // True if some field gets a new cell that shows.
  bool changed() const { return changed_; }

 private:
  void pass_over(FieldId field);
  void change_collection(const Field& field, FieldEdit::Verb verb, std::string_view element);

  const Catalog& table_;
  const ChangeOptions& options_;
  Draft& draft_;
  bool only_differences_;
  std::uint64_t random_;
  std::optional<Record> past_;  // How the record stood at the change's time, if that has passed and is remembered.
  bool changed_ = false;
};

}  // namespace dendro
