// What a replica is asked about a record: whether it matches, and then some of its fields.
#pragma once

#include "storage/record/record.h"

namespace dendro {

// Each looks at the terms of a value. The operands of the first two are sorted, without repeats.
enum class Test : std::uint8_t {
  any_of,   // Some term is an operand. An empty operand stands for no value.
  all_of,   // Every operand is a term.
  between,  // Some term is at least the first operand, and below the second.
  patterns  // Each operand matches the text of some term.
};

struct Filter {
  FieldId field = 0;  // `written_field` stands for the time of the last write.
  Test test{};
  std::vector<std::string> operands;
  bool negated = false;
  std::string fallback;
  DENDRO_FIELDS(field, test, operands, negated, fallback)
  bool operator==(const Filter&) const = default;

  bool passes(std::string_view value) const;
};

// The records that a caller is confined to.
struct RecordBounds {
  // A record must pass all filters of one of them. Without this, every record is within the bounds.
  std::optional<std::vector<std::vector<Filter>>> alternatives;
  DENDRO_FIELDS(alternatives)
  bool operator==(const RecordBounds&) const = default;

  // Whether the record was within them at that time. One that had ended is judged by its remains.
  bool admit(const Record& record, std::int64_t time = end_of_time) const;
  bool depend_on(FieldId field) const;
};

// The answer is the record as_of() that time, encoded; or `forgotten_answer`.
struct RecordQuestion {
  std::vector<Filter> filters;
  std::optional<std::vector<FieldId>> wanted;  // Ascending. The record's own always come.
  std::int64_t as_of = end_of_time;
  bool with_deleted = false;  // A deleted record matches.
  RecordBounds bounds;        // It must be within them now, and at that time.
  DENDRO_FIELDS(filters, wanted, as_of, with_deleted, since<2>(bounds))

  // Those that the answer depends on, beside the record's own. Empty if that is all of them.
  std::optional<FieldChoice> needed_fields() const;
};

inline constexpr std::string_view forgotten_answer = "?";

// What filters and sorting see of a field, in a record that as_of() gave. `scratch` may hold it.
std::string_view shown_value(const Record& state, FieldId field, std::string_view fallback, std::string& scratch);
bool passes_all(const std::vector<Filter>& filters, const Record& state);
std::string answer_about(const Record& record, const RecordQuestion& question);

}  // namespace dendro
