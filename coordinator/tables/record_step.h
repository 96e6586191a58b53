// What is kept of a write to records, in order to undo it. Pure functions.
#pragma once

#include <functional>

#include "storage/record/question.h"

namespace dendro {

// What one change did to one record. A step of the StepLog is a run of these, each encoded and counted.
struct RecordStep {
  enum class Kind : std::uint8_t {
    creation,  // Of a record of which nothing was held. It keeps no cells.
    whole,     // It deleted the record, or brought it back, and is undone all or not at all.
    fields,    // Each field is undone by itself.
    repeats    // It changed only repeats, and keeps no values.
  };
  std::string id;
  Kind kind{};
  // Of a creation: its cells' latest time and generation, and whole_fingerprint().
  std::int64_t latest = 0;
  std::uint16_t generation = 0;
  std::uint64_t fingerprint = 0;
  // Encoded records: the cells that it added, those that it dropped, and the rest without their history. Of `fields`,
  // the added ones have digests for values, and the rest lacks the fields that it did not touch.
  std::string added;
  std::string dropped;
  std::string kept;
  bool partial = false;  // It also made increments, which cannot be undone.
  DENDRO_FIELDS(id, kind, latest, generation, fingerprint, added, dropped, kept, partial)
};

// One record's part of a step, or no bytes if nothing changed. `before` are the cells that `after` had.
std::string encode_step(std::string_view id, std::span<const Cell> before, const Record& after, bool partial);
Result<std::vector<RecordStep>> decode_step(std::string_view step);

// The cells of a RecordStep, and the record around its change. They point into it.
struct StepCells {
  Record added;
  Record dropped;
  Record before;
  Record after;

  // `held` is what the key holds now. They may point to what that does.
  static Result<StepCells> of(const RecordStep& step, const Record& held);
};

// Is given a record's id, and what it showed before and after its change. Their values are whole only for a deletion or
// its undo, and around a creation neither exists.
using StepPicker = std::function<bool(std::string_view id, const Record& before, const Record& after)>;
// The step without the records that are picked. No bytes if none is left.
Result<std::string> step_without(std::string_view step, const StepPicker& picks);

// Tells cells apart, but not one from itself as an undo has put it back. A repeat's value does not count.
std::uint64_t identity_of(const Cell& cell);
// Each is equal for records in which the same cells decide what shows: in all fields, in one, or in one of its slots.
std::uint64_t whole_fingerprint(const Record& record);
std::uint64_t fingerprint(const Record& record, FieldId field, std::string_view slot = {});

}  // namespace dendro
