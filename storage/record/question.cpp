#include "storage/record/question.h"

#include <algorithm>

#include "storage/record/patterns.h"

namespace dendro {
namespace {

bool holds(Test test, const std::vector<std::string>& operands, std::string_view value) {
  const auto is_operand = [&](std::string_view term) {
    return std::binary_search(operands.begin(), operands.end(), term);
  };
  std::vector<std::string_view> terms = terms_of(value);
  switch (test) {
    case Test::any_of:
      return value.empty() ? is_operand(value) : std::ranges::any_of(terms, is_operand);
    case Test::all_of:
      std::ranges::sort(terms);
      return std::includes(terms.begin(), terms.end(), operands.begin(), operands.end());
    case Test::between:
      return operands.size() == 2 && std::ranges::any_of(terms, [&](std::string_view term) {
               return operands[0] <= term && term < operands[1];
             });
    case Test::patterns:
      return !value.empty() && std::ranges::all_of(operands, [&](const std::string& pattern) {
        return std::ranges::any_of(
            terms, [&](std::string_view term) { return matches_whole(pattern, text_of(term).value_or("")); });
      });
  }
  return false;
}

}  // namespace

bool Filter::passes(std::string_view value) const { return holds(test, operands, value) != negated; }

std::string_view shown_value(const Record& state, FieldId field, std::string_view fallback, std::string& scratch) {
  if (field == written_field) return scratch = integer_value(state.updated());
  const std::string_view value = state.value(field);
  if (field == created_field && value.empty()) return scratch = integer_value(state.first);
  return value.empty() ? fallback : value;
}

bool passes_all(const std::vector<Filter>& filters, const Record& state) {
  std::string scratch;
  return std::ranges::all_of(filters, [&](const Filter& filter) {
    return filter.passes(shown_value(state, filter.field, filter.fallback, scratch));
  });
}

bool RecordBounds::admit(const Record& record, std::int64_t time) const {
  if (!alternatives) return true;
  const Record state = record.as_of(time);
  if (state.exists())
    return std::ranges::any_of(*alternatives, [&](const auto& filters) { return passes_all(filters, state); });
  const auto remains = Record::parse((time == end_of_time ? record : state).ending().remains);
  const auto is_known = [&](const Filter& filter) { return remains->find(filter.field) != nullptr; };
  return remains && std::ranges::any_of(*alternatives, [&](const auto& filters) {
           return std::ranges::all_of(filters, is_known) && passes_all(filters, *remains);
         });
}

bool RecordBounds::depend_on(FieldId field) const {
  return alternatives && std::ranges::any_of(*alternatives, [&](const auto& filters) {
           return std::ranges::count(filters, field, &Filter::field) > 0;
         });
}

std::optional<FieldChoice> RecordQuestion::needed_fields() const {
  if (!wanted) return std::nullopt;
  FieldChoice needed(wanted->begin(), wanted->end());
  const auto add = [&](const std::vector<Filter>& some) {
    for (const Filter& filter : some) needed.insert(std::ranges::upper_bound(needed, filter.field), filter.field);
  };
  add(filters);
  if (bounds.alternatives) std::ranges::for_each(*bounds.alternatives, add);
  return needed;
}

std::string answer_about(const Record& record, const RecordQuestion& question) {
  if (record.cells().empty() || !question.bounds.admit(record)) return {};
  if (!record.remembers(question.as_of)) return std::string(forgotten_answer);
  if (question.as_of != end_of_time && !question.bounds.admit(record, question.as_of)) return {};
  const Record state = record.as_of(question.as_of);
  if (state.exists() ? !passes_all(question.filters, state) : !question.with_deleted) return {};
  if (!question.wanted) return state.encode();
  Record chosen;
  chosen.first = state.first;
  for (const Cell& cell : state.cells()) {
    if (cell.field < first_field || std::ranges::binary_search(*question.wanted, cell.field)) chosen.add(cell);
  }
  return chosen.encode();
}

}  // namespace dendro
