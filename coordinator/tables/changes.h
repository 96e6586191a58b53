// What a client asks to be done to records, and what it is told.
#pragma once

#include "coordinator/operations/step_log.h"
#include "ring/document/access.h"
#include "storage/record/question.h"

namespace dendro {

struct RecordStep;

// No record can have this id, as it is no UTF-8. An import's update of it tells that a snapshot of that time is whole.
inline constexpr std::string_view snapshots_id = "\xffsnapshots";

struct FieldEdit {
  enum class Verb : std::uint8_t {
    assign,    // No value unsets the field.
    add,       // The elements of a collection, to a set or the end of a list.
    remove,    // Likewise.
    increment  // By an integer.
  };
  FieldId field = 0;
  Verb verb{};
  std::string value;
  DENDRO_FIELDS(field, verb, value)
};

struct RecordChange {
  enum class Action : std::uint8_t { create, update, upsert, remove };
  std::string id;
  Action action = Action::upsert;
  std::vector<FieldEdit> edits;
  // When the writer knew it to be so. By default now, and after all that the record has seen.
  std::optional<std::int64_t> time;
  std::optional<std::int64_t> expires;  // Zero is never.
  std::optional<std::int64_t> created;  // For a new record. With it, a later snapshot does not make the change moot.
  DENDRO_FIELDS(id, action, edits, time, expires, created)
  std::string saved;                   // From a backup: the whole record, in place of the edits.
  const RecordStep* undone = nullptr;  // Likewise, what to take back.
};

struct ChangeOptions {
  std::string source;
  std::vector<FieldId> unset_unless_given;
  // As an import wants: a value that the field already has keeps its time, and is only repeated; the result is
  // that of making the changes in the order of their times; and of two with one time, the one that comes later wins.
  bool only_differences = false;
  DENDRO_FIELDS(source, unset_unless_given, only_differences)
  Quorums quorums;
  FieldGroups readable{true, {}};
  FieldGroups writable{true, {}};
  std::vector<Filter> filters;  // A record that does not pass counts as absent.
  bool wants_state = false;
  std::string token;          // The id of the writer's, for the history. Empty for none.
  RecordBounds read_bounds;   // Of a record outside them, no field is readable.
  RecordBounds write_bounds;  // A record outside them counts as absent, and a change may leave none outside.
  // A deletion erases the record's history at once, also if it was deleted before. That leaves no step to undo.
  bool purges = false;
  StepLog* log = nullptr;  // Is given each write's step before that is made.
};

struct ChangeOutcome {
  // `older` is a change that a later write or deletion has made moot, as a whole.
  enum class Verdict : std::uint8_t { created, updated, unchanged, deleted, older, absent, rejected };
  Verdict verdict{};
  std::vector<FieldId> passed_over;  // As older than what they hold.
  Errc code{};                       // Why it was rejected.
  std::string reason;
  DENDRO_FIELDS(verdict, passed_over, code, reason)
  std::string state;  // If wanted: the record as it then stood, encoded.
  Effect effect;

  static ChangeOutcome rejection(Error why) { return {Verdict::rejected, {}, why.code, std::move(why.message)}; }
};

}  // namespace dendro
