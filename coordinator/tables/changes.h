// What a client asks to be done to records, and what it is told.
#pragma once

#include "ring/document/access.h"
#include "storage/record/question.h"

namespace dendro {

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
  std::optional<std::int64_t> created;  // For a new record.
  DENDRO_FIELDS(id, action, edits, time, expires, created)
  std::string saved;  // From a backup: the whole record, in place of the edits.
};

struct ChangeOptions {
  std::string source;
  std::vector<FieldId> unset_unless_given;
  // As an import wants: a value that the field already has is not written again, and so keeps its time; and of two
  // changes with one time, the one that comes later wins.
  bool only_differences = false;
  DENDRO_FIELDS(source, unset_unless_given, only_differences)
  Quorums quorums;
  FieldGroups readable{true, {}};
  FieldGroups writable{true, {}};
  std::vector<Filter> filters;  // A record that does not pass counts as absent.
  bool wants_state = false;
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

  static ChangeOutcome rejection(Error why) { return {Verdict::rejected, {}, why.code, std::move(why.message)}; }
};

}  // namespace dendro
