#include "coordinator/tables/cell_writer.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/limits_tables.h"
#include "coordinator/tables/late_imports.h"
#include "coordinator/tables/rules.h"
#include "storage/record/fold.h"

namespace dendro {
namespace {

bool shows_value(const Record& state, const Field& field, std::string_view held, std::string_view value) {
  return value == held || (held.empty() && value == field.fallback && state.exists());
}

}  // namespace

CellWriter::CellWriter(Draft& draft, bool only_differences, std::int64_t deleted)
    : draft_(draft), only_differences_(only_differences), deleted_(deleted) {
  const Record& record = draft.record;
  const bool back_dated = draft.time < std::max(record.updated(), deleted);
  if (!draft.table.schema().has_history() || !back_dated || !record.remembers(draft.time)) return;
  Record past = record.as_of(draft.time);
  // The history of a time when the record was outside the writer's bounds is not the writer's to change.
  if (draft.options.write_bounds.admit(record, past.exists() ? draft.time : end_of_time)) past_ = std::move(past);
}

Status CellWriter::apply(const Field& field, const FieldEdit& edit) {
  if (edit.verb == FieldEdit::Verb::assign) {
    assign(field, edit.value);
  } else if (base_of(field.id) >= draft_.time) {
    pass_over(field.id);  // Operations commute, so only a whole value can make one too old.
  } else {
    changed_ = true;
    if (edit.verb == FieldEdit::Verb::increment) return increment(field, integer_of(edit.value).value_or(0));
    for (const std::string_view element : terms_of(edit.value)) change_collection(field, edit.verb, element);
  }
  return ok;
}

void CellWriter::assign(const Field& field, std::string_view value) {
  const Cell* const cell = draft_.state.find(field.id);
  const std::string_view held = cell == nullptr ? std::string_view() : cell->value;
  const std::int64_t written = draft_.record.time_of(field.id);
  const std::int64_t heard = std::max({written, deleted_, cell == nullptr ? dawn_of_time : cell->time});
  const bool tied = heard == draft_.time;
  // To a writer who may not read the field, "unchanged" would give its value away.
  const bool same = (only_differences_ || tied) && draft_.may_read(field) && draft_.time > deleted_ &&
                    shows_value(draft_.state, field, held, value);
  if (same && !draft_.is_imported()) return;
  if (heard < draft_.time && same) {
    if (written < draft_.stated) put_repeat(draft_, field.id, held);
    return;
  }
  if (heard < draft_.time) {
    changed_ = true;
    return draft_.put(field.id, value);
  }
  if (!same && (draft_.time > deleted_ || !value.empty())) pass_over(field.id);
  if (!tied) assign_in_past(field, value);
}

// It still takes its place in the history, unless later changes build on what it would replace.
void CellWriter::assign_in_past(const Field& field, std::string_view value) {
  if (!past_ || base_of(field.id) <= draft_.time) return;
  const auto is_tally = [](const Cell& cell) { return cell.slot.starts_with(static_cast<char>(Slot::tally)); };
  if (std::ranges::any_of(draft_.record.cells_of(field.id), is_tally)) return;
  const std::string_view held = past_->value(field.id);
  if (!shows_value(*past_, field, held, value)) return draft_.put(field.id, value);
  if (draft_.is_imported()) put_repeat(draft_, field.id, draft_.delta.keep(std::string(held)));
}

// An operation's increment gets a tally of its own, which its undo can retract. Any other is left to a replica, which
// adds it to the one that it has.
Status CellWriter::increment(const Field& field, std::int64_t amount) {
  if (draft_.options.write_bounds.depend_on(field.id))
    return Error{Errc::forbidden, refuse_field(field.name, "this token's match names it, so give a value").message};
  const StepLog* const log = draft_.options.log;
  const Record& record = draft_.record;
  const std::int64_t base = std::max(tally_base(record, field.id), repeats_turned_changes(record).time_of(field.id));
  const auto is_current = [&](const Cell& cell) { return !cell.slot.empty() && cell.time > base; };
  const std::size_t tallies = std::ranges::count_if(record.cells_of(field.id), is_current);
  if (log == nullptr || !(log->keeps_steps() || log->dry_run()) || tallies >= limits::undoable_increments) {
    draft_.increments.emplace_back(field.id, amount);
    return ok;
  }
  std::int64_t total = integer_of(draft_.state.value(field.id)).value_or(0);
  if (__builtin_add_overflow(total, amount, &total))
    return error(Errc::invalid, "a counter would no longer fit in 64 bits");
  Record& delta = draft_.delta;
  const auto unique = static_cast<std::uint32_t>(draft_.circumstances.random);
  draft_.put(field.id, delta.keep(integer_value(amount)), delta.keep(tally_slot(unique, base)));
  return ok;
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
  append_big_endian(slot, static_cast<std::uint32_t>(draft_.circumstances.random));
  append_big_endian(slot, static_cast<std::uint32_t>(draft_.delta.cells().size()));
  draft_.put(field.id, element, draft_.delta.keep(std::move(slot)));
}

}  // namespace dendro
