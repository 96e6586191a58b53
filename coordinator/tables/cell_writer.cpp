#include "coordinator/tables/cell_writer.h"

#include <algorithm>
#include <chrono>

#include "base/bytes.h"
#include "storage/record/field_value.h"

namespace dendro {

CellWriter::CellWriter(const Catalog& table, const ChangeOptions& options, Draft& draft, bool only_differences,
                       std::uint64_t random)
    : table_(table), options_(options), draft_(draft), only_differences_(only_differences), random_(random) {
  const bool back_dated = table.schema().has_history() && draft.time < draft.state.updated();
  if (back_dated && draft.record.remembers(draft.time)) past_ = draft.record.as_of(draft.time);
}

void CellWriter::apply(const Field& field, const FieldEdit& edit) {
  if (edit.verb == FieldEdit::Verb::assign) return assign(field, edit.value);
  // Operations commute, so only a whole value can make one too old.
  if (draft_.record.time_of(field.id) >= draft_.time) return pass_over(field.id);
  changed_ = true;
  if (edit.verb == FieldEdit::Verb::increment) {
    draft_.increments.emplace_back(field.id, integer_of(edit.value).value_or(0));
    return;
  }
  for (const std::string_view element : terms_of(edit.value)) change_collection(field, edit.verb, element);
}

void CellWriter::assign(const Field& field, std::string_view value) {
  const Cell* const held = draft_.state.find(field.id);
  const auto shows = [&](std::string_view other) {
    return value == other || (other.empty() && value == field.fallback && draft_.state.exists());
  };
  const bool tied = held != nullptr && held->time == draft_.time;
  // To a writer who may not read the field, "unchanged" would give its value away.
  if ((only_differences_ || tied) && table_.covers(options_.readable, field) &&
      shows(held == nullptr ? std::string_view() : held->value)) {
    return;
  }
  if (held == nullptr || held->time < draft_.time) {
    changed_ = true;
    return draft_.put(field.id, value);
  }
  pass_over(field.id);
  // It still takes its place in the history, unless later changes build on what it would replace.
  if (past_ && !tied && draft_.record.time_of(field.id) > draft_.time && field.type != FieldType::counter &&
      !shows(past_->value(field.id))) {
    draft_.put(field.id, value);
  }
}

void CellWriter::pass_over(FieldId field) {
  if (std::ranges::count(draft_.outcome.passed_over, field) == 0) draft_.outcome.passed_over.push_back(field);
}

void CellWriter::change_collection(const Field& field, FieldEdit::Verb verb, std::string_view element) {
  constexpr std::string_view yes = "1";
  if (field.type == FieldType::set)
    return draft_.put(field.id, verb == FieldEdit::Verb::add ? yes : "",
                      draft_.delta.keep(slot_of(Slot::element, element)));
  if (verb == FieldEdit::Verb::remove)
    return draft_.put(field.id, yes, draft_.delta.keep(slot_of(Slot::removed, element)));
  std::string slot = slot_of(Slot::appended, {});
  append_big_endian(slot, static_cast<std::uint32_t>(random_));
  append_big_endian(slot, static_cast<std::uint32_t>(draft_.delta.cells().size()));
  draft_.put(field.id, element, draft_.delta.keep(std::move(slot)));
}

}  // namespace dendro
