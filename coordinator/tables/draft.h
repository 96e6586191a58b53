#pragma once

#include <vector>

#include "coordinator/tables/catalog.h"
#include "coordinator/tables/changes.h"
#include "storage/record/record.h"

namespace dendro {

inline std::string slot_of(Slot kind, std::string_view rest) { return static_cast<char>(kind) + std::string(rest); }

// What the changes that are written together go by, beside their options.
struct Circumstances {
  std::int64_t now = 0;
  std::uint64_t random = 0;
  Level level = first_level;
  std::vector<FieldId> matched;         // The fields that a record's remains hold.
  std::vector<std::int64_t> snapshots;  // The times of those that the table remembers, ascending.
};

// One change to one record, while it is being worked out.
struct Draft {
  const Catalog& table;
  const ChangeOptions& options;
  const Circumstances& circumstances;
  Provenance provenance;
  bool readable = true;     // False if the record is outside the writer's bounds for reading.
  Record record;            // What the key holds, with its history.
  Record state;             // What it shows before the change.
  std::int64_t stated = 0;  // The time of the change,
  std::int64_t time = 0;    // and that of its cells, which is just past any that tie with it.
  Record delta;             // The cells that the change adds.
  std::vector<std::pair<FieldId, std::int64_t>> increments;
  ChangeOutcome outcome;

  bool is_imported() const { return provenance.manner == Provenance::Manner::imported; }
  bool may_read(const Field& field) const { return readable && table.covers(options.readable, field); }
  // Whether the field has a whole value from the time of the change.
  bool has_tie(FieldId field) const { return last_whole(record.cells_of(field), time) >= stated; }
  void put(FieldId field, std::string_view value, std::string_view slot = {}) {
    delta.add({field, slot, time, options.source, value, provenance});
  }
  // The encoded Ending for a change that ends the record, or leaves it ended. It lasts as long as `delta`.
  std::string_view ending();
};

}  // namespace dendro
