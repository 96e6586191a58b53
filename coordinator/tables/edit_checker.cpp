#include "coordinator/tables/edit_checker.h"

#include "base/limits_tables.h"
#include "coordinator/tables/rules.h"
#include "storage/record/field_value.h"

namespace dendro {
namespace {

Status check_edit(const Field& field, const FieldEdit& edit) {
  if (edit.verb == FieldEdit::Verb::assign && edit.value.empty()) {
    return field.required && field.fallback.empty() ? Status(refuse_field(field.name, "it is required")) : ok;
  }
  const bool fits = edit.verb == FieldEdit::Verb::increment ? field.type == FieldType::counter : field.is_collection();
  if (edit.verb != FieldEdit::Verb::assign && !fits)
    return refuse_field(field.name, fmt::format("a field of the type {} takes no such operation", name_of(field.type)));
  // An element that the rules no longer allow can still be removed.
  return edit.verb == FieldEdit::Verb::remove ? ok : check_value(field, edit.value);
}

}  // namespace

Status EditChecker::check(const FieldEdit& edit) {
  const Field* const field = table_.find(edit.field);
  if (field == nullptr || field == &table_.id_field())
    return error(Errc::conflict, "the table's definition has changed meanwhile");
  const FieldGroups& writable = draft_.options.writable;
  if (!table_.covers(writable, *field)) TRY(table_.require(field->name, writable));
  const bool joins_other = edit.verb == FieldEdit::Verb::add || edit.verb == FieldEdit::Verb::remove;
  if (given_[edit.field] && !(joins_other && last_edited_ == edit.field))
    return refuse_field(field->name, "it is given twice");
  const bool removes = edit.verb == FieldEdit::Verb::assign || edit.verb == FieldEdit::Verb::remove;
  if (removes && !draft_.may_read(*field) && !draft_.state.value(field->id).empty())
    return Error{Errc::forbidden,
                 refuse_field(field->name, "it has a value, and replacing that also takes the right to read").message};
  const std::int64_t amount = edit.verb == FieldEdit::Verb::increment ? integer_of(edit.value).value_or(0) : 0;
  if (!draft_.may_read(*field) && (amount > limits::blind_increment || amount < -limits::blind_increment)) {
    return refuse_field(field->name,
                        fmt::format("an increment beyond {} takes the right to read", limits::blind_increment));
  }
  given_[edit.field] = true;
  last_edited_ = joins_other ? edit.field : 0;
  return checks_values_ ? check_edit(*field, edit) : ok;
}

Status EditChecker::check_required() const {
  for (const Field& field : table_.schema().columns) {
    if (field.required && field.fallback.empty() && !given_[field.id] && &field != &table_.id_field())
      return refuse_field(field.name, "it is required");
  }
  return ok;
}

}  // namespace dendro
