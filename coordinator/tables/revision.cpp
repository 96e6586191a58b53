#include "coordinator/tables/revision.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/limits_tables.h"
#include "coordinator/tables/rules.h"

namespace dendro {
namespace {

using Action = RecordChange::Action;
using Verb = FieldEdit::Verb;
using Verdict = ChangeOutcome::Verdict;

// The changes to a collection are folded into a whole value once there are this many, and every write that began
// before them has long since ended.
constexpr std::ptrdiff_t changes_unfolded = 64;
constexpr std::int64_t settling_time = std::chrono::nanoseconds(std::chrono::minutes(10)).count();

std::string slot_of(Slot kind, std::string_view rest) { return static_cast<char>(kind) + std::string(rest); }

Status check_edit(const Field& field, const FieldEdit& edit) {
  if (edit.verb == Verb::assign && edit.value.empty()) {
    return field.required && field.fallback.empty() ? Status(refuse_field(field.name, "it is required")) : ok;
  }
  const bool fits = edit.verb == Verb::increment ? field.type == FieldType::counter : field.is_collection();
  if (edit.verb != Verb::assign && !fits)
    return refuse_field(field.name, fmt::format("a field of the type {} takes no such operation", name_of(field.type)));
  // An element that the rules no longer allow can still be removed.
  return edit.verb == Verb::remove ? ok : check_value(field, edit.value);
}

class Reviser {
 public:
  Reviser(const Catalog& table, const RecordChange& change, const ChangeOptions& options, std::int64_t now,
          std::uint64_t random)
      : table_(table), schema_(table.schema()), change_(change), options_(options), now_(now), random_(random) {}

  Result<Revision> run(std::string_view held, bool disputed) {
    TRY_ASSIGN(record_, record_of_copy(held));
    if (const std::int64_t end = record_.expires(); end != 0 && end <= now_) {
      delta_.erased = record_.updated();
      record_.merge(delta_);
    }
    state_ = record_.as_of(end_of_time);
    if (change_.time > now_ + std::chrono::nanoseconds(limits::future_change).count()) {
      return error(Errc::invalid, "the time of the change is more than an hour in the future");
    }
    time_ = change_.time.value_or(std::max(now_, std::max(record_.updated(), record_.erased) + 1));
    if (options_.only_differences && change_.time) follow_ties();
    const bool matches = state_.exists() && passes_all(options_.filters, state_);
    if (change_.action == Action::create && state_.exists())
      return error(Errc::conflict, "a record with this id exists");
    if (!change_.saved.empty()) {
      TRY(restore());
    } else if (change_.action == Action::remove) {
      TRY(remove(matches));
    } else if (change_.action == Action::update && !matches) {
      revision_.outcome.verdict = Verdict::absent;
    } else {
      TRY(write(change_.edits, options_.unset_unless_given, options_.only_differences));
    }
    TRY(finish(disputed));
    return std::move(revision_);
  }

 private:
  void put(FieldId field, std::string_view value, std::string_view slot = {}) {
    delta_.add({field, slot, time_, options_.source, value});
  }

  void follow_ties() {
    const std::int64_t first = time_;
    const std::int64_t end = first + (first % limits::import_time_step == 0 ? limits::import_time_step : 1);
    for (const Cell& cell : record_.cells()) {
      if (cell.time >= first && cell.time < end) time_ = std::max(time_, cell.time + 1);
    }
  }

  Status remove(bool matches) {
    if (!options_.writable.all)
      return error(Errc::forbidden, "deleting a record takes the right to write all its fields");
    revision_.outcome.verdict = !matches                   ? Verdict::absent
                                : state_.updated() > time_ ? Verdict::older
                                                           : Verdict::deleted;
    // A file's deletion of what is not there yet must still beat the older rows that are to come.
    const bool forestalls = !state_.exists() && change_.time > record_.updated();
    if (revision_.outcome.verdict == Verdict::deleted || forestalls) {
      put(deleted_field, delta_.keep(integer_value(now_ + std::max(schema_.deletes_kept, schema_.history_span))));
    }
    return ok;
  }

  // Into a key that holds nothing, the record goes as it is. Otherwise what it showed is a new write.
  Status restore() {
    TRY_ASSIGN(Record saved, record_of_copy(change_.saved));
    const std::int64_t end = saved.expires();
    revision_.outcome.verdict = Verdict::absent;
    if (!saved.exists() || (end != 0 && end <= now_)) return ok;
    if (record_.cells().empty() && record_.erased == dawn_of_time) {
      delta_ = std::move(saved);
      revision_.outcome.verdict = Verdict::created;
      return ok;
    }
    const Record shown = saved.as_of(end_of_time);
    for (const Field& field : schema_.columns) {
      if (&field != &table_.id_field())
        restored_.push_back({field.id, Verb::assign, std::string(shown.value(field.id))});
    }
    expires_ = end;
    created_ = integer_of(shown.value(created_field));
    return write(restored_, {}, true);
  }

  Status write(const std::vector<FieldEdit>& edits, const std::vector<FieldId>& unset_unless_given,
               bool only_differences) {
    given_.resize(schema_.next_field);
    for (const FieldEdit& edit : edits) TRY(check(edit));
    if (!options_.writable.all && state_.exists() && expires_.value_or(state_.expires()) != state_.expires()) {
      return error(Errc::forbidden, "changing when a record expires takes the right to write all its fields");
    }
    if (!state_.exists() && change_.saved.empty()) TRY(check_required());
    if (time_ <= std::max(record_.time_of(deleted_field), record_.erased)) {
      for (const FieldEdit& edit : edits) revision_.outcome.passed_over.push_back(edit.field);
      revision_.outcome.verdict = Verdict::older;
      return ok;
    }
    if (schema_.has_history() && time_ < state_.updated() && record_.remembers(time_)) past_ = record_.as_of(time_);
    for (const FieldEdit& edit : edits) apply(*table_.find(edit.field), edit, only_differences);
    for (const FieldId id : unset_unless_given) {
      const Field* const field = table_.find(id);
      if (field == nullptr || given_[id] || field == &table_.id_field() || !table_.covers(options_.writable, *field))
        continue;
      if (state_.value(id).empty() && table_.covers(options_.readable, *field)) continue;
      TRY(check({id, Verb::assign, {}}));
      assign(*field, {}, only_differences);
    }
    const bool changes = changed_ || !state_.exists() || expires_.value_or(state_.expires()) != state_.expires();
    revision_.outcome.verdict = !state_.exists()                        ? Verdict::created
                                : changes                               ? Verdict::updated
                                : revision_.outcome.passed_over.empty() ? Verdict::unchanged
                                                                        : Verdict::older;
    const bool renews = schema_.ttl > 0 && change_.time.value_or(time_) > state_.updated() && !expires_;
    return changes || renews || !delta_.cells().empty() ? mark_written() : ok;
  }

  Status check(const FieldEdit& edit) {
    const Field* const field = table_.find(edit.field);
    if (field == nullptr || field == &table_.id_field())
      return error(Errc::conflict, "the table's definition has changed meanwhile");
    if (!table_.covers(options_.writable, *field)) TRY(table_.require(field->name, options_.writable));
    const bool joins_other = edit.verb == Verb::add || edit.verb == Verb::remove;
    if (given_[edit.field] && !(joins_other && last_edited_ == edit.field))
      return refuse_field(field->name, "it is given twice");
    const std::int64_t amount = edit.verb == Verb::increment ? integer_of(edit.value).value_or(0) : 0;
    if (!table_.covers(options_.readable, *field) &&
        (amount > limits::blind_increment || amount < -limits::blind_increment)) {
      return refuse_field(field->name,
                          fmt::format("an increment beyond {} takes the right to read", limits::blind_increment));
    }
    given_[edit.field] = true;
    last_edited_ = joins_other ? edit.field : 0;
    return change_.saved.empty() ? check_edit(*field, edit) : ok;
  }

  Status check_required() const {
    for (const Field& field : schema_.columns) {
      if (field.required && field.fallback.empty() && !given_[field.id] && &field != &table_.id_field())
        return refuse_field(field.name, "it is required");
    }
    return ok;
  }

  void apply(const Field& field, const FieldEdit& edit, bool only_differences) {
    if (edit.verb == Verb::assign) return assign(field, edit.value, only_differences);
    // Operations commute, so only a whole value can make one too old.
    if (record_.time_of(field.id) >= time_) return pass_over(field.id);
    changed_ = true;
    if (edit.verb == Verb::increment) {
      update_.increments.emplace_back(field.id, integer_of(edit.value).value_or(0));
      return;
    }
    fold_old_changes(field.id);
    for (const std::string_view element : terms_of(edit.value)) change_collection(field, edit.verb, element);
  }

  void assign(const Field& field, std::string_view value, bool only_differences) {
    const Cell* const held = state_.find(field.id);
    const auto shows = [&](std::string_view other) {
      return value == other || (other.empty() && value == field.fallback && state_.exists());
    };
    const bool tied = held != nullptr && held->time == time_;
    // To a writer who may not read the field, "unchanged" would give its value away.
    if ((only_differences || tied) && table_.covers(options_.readable, field) &&
        shows(held == nullptr ? std::string_view() : held->value)) {
      return;
    }
    if (held == nullptr || held->time < time_) {
      changed_ = true;
      return put(field.id, value);
    }
    pass_over(field.id);
    // It still takes its place in the history, unless later changes build on what it would replace.
    if (past_ && !tied && record_.time_of(field.id) > time_ && field.type != FieldType::counter &&
        !shows(past_->value(field.id))) {
      put(field.id, value);
    }
  }

  void pass_over(FieldId field) {
    if (std::ranges::count(revision_.outcome.passed_over, field) == 0) revision_.outcome.passed_over.push_back(field);
  }

  void change_collection(const Field& field, Verb verb, std::string_view element) {
    constexpr std::string_view yes = "1";
    if (field.type == FieldType::set)
      return put(field.id, verb == Verb::add ? yes : "", delta_.keep(slot_of(Slot::element, element)));
    if (verb == Verb::remove) return put(field.id, yes, delta_.keep(slot_of(Slot::removed, element)));
    std::string slot = slot_of(Slot::appended, {});
    append_big_endian(slot, static_cast<std::uint32_t>(random_));
    append_big_endian(slot, static_cast<std::uint32_t>(delta_.cells().size()));
    put(field.id, element, delta_.keep(std::move(slot)));
  }

  void fold_old_changes(FieldId field) {
    const std::int64_t settled = std::min(now_, time_) - settling_time;
    const std::int64_t base = record_.time_of(field);
    const auto old = [&](const Cell& cell) { return !cell.slot.empty() && cell.time > base && cell.time <= settled; };
    if (std::ranges::count_if(record_.cells_of(field), old) < changes_unfolded) return;
    const Record then = record_.as_of(settled);
    if (const Cell* const cell = then.find(field))
      delta_.add({field, {}, cell->time, cell->source, delta_.keep(std::string(cell->value))});
  }

  // See written_field.
  std::int64_t expiry_stamp() const {
    if (expires_) return *expires_ < 0 ? 1 : *expires_;
    if (schema_.ttl > 0) return -(now_ + schema_.ttl);
    return state_.exists() ? std::max<std::int64_t>(integer_of(state_.value(written_field)).value_or(0), 0) : 0;
  }

  Status mark_written() {
    TRY_ASSIGN(std::string id, table_.id_value(change_.id));
    put(table_.id_field().id, delta_.keep(std::move(id)));
    put(written_field, delta_.keep(integer_value(expiry_stamp())));
    if (!state_.exists()) put(created_field, delta_.keep(integer_value(created_.value_or(time_))));
    for (const Cell& cell : state_.cells()) {
      const bool dropped =
          cell.field >= first_field && cell.field < schema_.next_field && table_.find(cell.field) == nullptr;
      if (dropped && !cell.value.empty()) put(cell.field, {});
    }
    return ok;
  }

  std::int64_t horizon() const {
    std::vector<std::int64_t> versions = record_.versions();
    if (!std::ranges::binary_search(versions, time_)) versions.insert(std::ranges::upper_bound(versions, time_), time_);
    if (!schema_.has_history()) return versions.back();
    const std::size_t kept = schema_.history_versions;
    const std::int64_t by_count = kept == 0                ? end_of_time
                                  : kept > versions.size() ? dawn_of_time
                                                           : versions[versions.size() - kept];
    return std::min(by_count, schema_.history_span == 0 ? end_of_time : now_ - schema_.history_span);
  }

  Status finish(bool disputed) {
    const bool writes = !delta_.cells().empty();
    if (writes && delta_.first == end_of_time) {
      delta_.first = time_;
      delta_.horizon = horizon();
    }
    delta_.settle();
    std::vector<Alias> before;
    if (table_.has_aliases()) before = aliases_of(state_, false);
    record_.merge(delta_);
    const Record after = record_.as_of(end_of_time);
    if (options_.wants_state) revision_.outcome.state = after.encode();
    if (!writes && (!disputed || record_.cells().empty())) return ok;

    TRY(check_size(after));
    if (table_.has_aliases()) {
      const std::vector<Alias> kept = aliases_of(after, false);
      if (kept.size() > std::max(before.size(), limits::record_aliases))
        return error(Errc::too_large, "the record would have {} aliases; the limit is {}", kept.size(),
                     limits::record_aliases);
      revision_.claimed = aliases_of(after, true);
      std::ranges::copy_if(before, std::back_inserter(revision_.released), [&](const Alias& old) {
        return std::ranges::none_of(kept,
                                    [&](const Alias& now) { return now.field == old.field && now.value == old.value; });
      });
    }
    if (update_.increments.empty()) {
      revision_.copy = copy_of(disputed ? record_ : delta_);
    } else {
      revision_.update = RecordUpdate{record_.encode(), std::move(update_.increments), time_, options_.source};
    }
    return ok;
  }

  Status check_size(const Record& after) const {
    const auto size_of = [](const Record& record) {
      std::size_t bytes = 0;
      for (const Cell& cell : record.cells()) bytes += cell.slot.size() + cell.value.size() + sizeof(std::uint32_t);
      return bytes;
    };
    if (!after.exists()) return ok;
    if (const std::size_t bytes = size_of(after); bytes > limits::record_bytes && bytes > size_of(state_)) {
      return error(Errc::too_large, "the record would have {} bytes; the limit is {}", bytes, limits::record_bytes);
    }
    if (size_of(record_) <= limits::record_history_bytes) return ok;
    return error(Errc::too_large, "the record and its history would have more than {} bytes: keep less history",
                 limits::record_history_bytes);
  }

  std::vector<Alias> aliases_of(const Record& state, bool only_written) const {
    std::vector<Alias> aliases;
    for (const Cell& cell : state.cells()) {
      const Field* const field = table_.find(cell.field);
      if (field == nullptr || !field->alias || !state.exists() || (only_written && delta_.cells_of(cell.field).empty()))
        continue;
      for (const std::string_view value : terms_of(cell.value)) {
        aliases.push_back({cell.field, std::string(value), alias_decided_at(record_, cell.field, value)});
      }
    }
    return aliases;
  }

  const Catalog& table_;
  const Schema& schema_;
  const RecordChange& change_;
  const ChangeOptions& options_;
  std::int64_t now_;
  std::uint64_t random_;
  std::optional<std::int64_t> expires_ = change_.expires;
  std::optional<std::int64_t> created_ = change_.created;
  std::vector<FieldEdit> restored_;

  Record record_;
  Record state_;
  std::optional<Record> past_;  // How it stood at time_, if that has passed and is remembered.
  std::int64_t time_ = 0;
  std::vector<bool> given_;
  FieldId last_edited_ = 0;
  bool changed_ = false;  // Some field gets a new cell that shows.
  Record delta_;
  RecordUpdate update_;
  Revision revision_;
};

}  // namespace

std::int64_t alias_decided_at(const Record& record, FieldId field, std::string_view value) {
  return std::max({record.time_of(field), record.time_of(field, slot_of(Slot::element, value)),
                   record.time_of(deleted_field), record.erased});
}

Revision revise(const Catalog& table, const RecordChange& change, const ChangeOptions& options, std::string_view held,
                bool disputed, std::int64_t now, std::uint64_t random) {
  auto revision = Reviser(table, change, options, now, random).run(held, disputed);
  return revision ? std::move(*revision) : Revision{ChangeOutcome::rejection(revision.error())};
}

}  // namespace dendro
