#include "coordinator/tables/revision.h"

#include <algorithm>

#include "base/limits_tables.h"
#include "coordinator/tables/cell_writer.h"
#include "coordinator/tables/conclusion.h"
#include "coordinator/tables/edit_checker.h"
#include "coordinator/tables/forgetting.h"
#include "coordinator/tables/late_imports.h"
#include "coordinator/tables/reversal.h"
#include "coordinator/tables/token_number.h"
#include "storage/record/retraction.h"

namespace dendro {
namespace {

using Action = RecordChange::Action;
using Verdict = ChangeOutcome::Verdict;

// Moves the change just past the cells that have its time, or that were moved past that time before it.
void follow_ties(Draft& draft) {
  const std::int64_t first = draft.time;
  const std::int64_t end = first + (first % limits::import_time_step == 0 ? limits::import_time_step : 1);
  for (const Cell& cell : draft.record.cells()) {
    if (cell.time >= first && cell.time < end && !is_retraction(cell)) draft.time = std::max(draft.time, cell.time + 1);
  }
}

// Decides what a change does to the record as a whole: create, update, delete, restore or undo it, or nothing.
class Reviser {
 public:
  Reviser(const Catalog& table, const RecordChange& change, const ChangeOptions& options,
          const Circumstances& circumstances)
      : table_(table),
        schema_(table.schema()),
        change_(change),
        options_(options),
        now_(circumstances.now),
        draft_{table, options, circumstances} {}

  Result<Revision> run(std::string_view held, bool disputed) {
    TRY(begin(held));
    const bool exists = draft_.state.exists();
    const bool outside = exists && !options_.write_bounds.admit(draft_.record);
    const bool matches = exists && !outside && passes_all(options_.filters, draft_.state);
    if (change_.undone != nullptr) {
      TRY(undo());
    } else if (change_.id == snapshots_id) {
      note_snapshot();
    } else if (change_.action == Action::remove) {
      TRY(remove(matches));
    } else if (change_.action == Action::update && !matches) {
      draft_.outcome.verdict = Verdict::absent;
    } else if (outside || (exists && change_.action == Action::create)) {
      return error(Errc::conflict, "a record with this id exists");
    } else if (!change_.saved.empty()) {
      TRY(restore());
    } else {
      catch_up_with_snapshots();
      TRY(write(change_.edits, options_.unset_unless_given, options_.only_differences));
    }
    return conclude(draft_, change_, disputed);
  }

 private:
  Status begin(std::string_view held) {
    Record& record = draft_.record;
    TRY_ASSIGN(record, record_of_copy(held));
    if (const std::int64_t end = record.expires(); end != 0 && end <= now_) {
      draft_.delta.erased = record.latest();
      record.merge(draft_.delta);
    }
    draft_.state = record.as_of(end_of_time);
    draft_.readable = !draft_.state.exists() || options_.read_bounds.admit(record);
    if (change_.time > now_ + std::chrono::nanoseconds(limits::future_change).count()) {
      return error(Errc::invalid, "the time of the change is more than an hour in the future");
    }
    draft_.stated = draft_.time = change_.time.value_or(std::max(now_, std::max(record.updated(), record.erased) + 1));
    if (options_.only_differences && change_.time) follow_ties(draft_);
    if (draft_.circumstances.level < 2) return ok;
    const bool imports = options_.only_differences && change_.saved.empty();
    const std::uint16_t generation = record.generation();
    draft_.provenance = {.token = token_number(options_.token),
                         .manner = imports ? Provenance::Manner::imported : Provenance::Manner::direct,
                         .born = generation,
                         .generation = generation};
    return ok;
  }

  Status undo() {
    const bool is_void = std::ranges::all_of(draft_.record.cells(), is_retraction);
    if (is_void || options_.write_bounds.admit(draft_.record)) return reverse_step(*change_.undone, draft_);
    draft_.outcome.effect.left = 1;
    return ok;
  }

  // A snapshot of only some records or fields says nothing about the rest.
  void note_snapshot() {
    draft_.outcome.verdict = Verdict::absent;
    const bool is_whole = options_.writable.all && !options_.write_bounds.alternatives &&
                          !options_.read_bounds.alternatives && change_.action == Action::update;
    if (is_whole && takes_late_deletion(draft_)) draft_.put(deleted_field, draft_.ending());
  }

  // Gives the record the deletion that it would have, had it come before the snapshot that lacks it.
  void catch_up_with_snapshots() {
    if (!draft_.is_imported() || change_.created) return;
    const std::optional<std::int64_t> snapshot = missed_snapshot(draft_);
    if (!snapshot) return;
    draft_.delta.add({deleted_field, {}, *snapshot, {}, draft_.ending(), draft_.provenance});
    deleted_ = *snapshot;
  }

  Status remove(bool matches) {
    if (!options_.writable.all)
      return error(Errc::forbidden, "deleting a record takes the right to write all its fields");
    if (matches && !may_read_all()) return error(Errc::forbidden, "deleting a record also takes the right to read it");
    const Record& record = draft_.record;
    Verdict& verdict = draft_.outcome.verdict;
    verdict = !matches ? Verdict::absent : record.updated() > draft_.time ? Verdict::older : Verdict::deleted;
    const bool is_ended = !draft_.state.exists() && options_.write_bounds.admit(record);
    if (options_.purges && (verdict == Verdict::deleted || (is_ended && !record.cells().empty()))) {
      draft_.delta.erased = record.latest();
      draft_.time = std::max(draft_.time, record.latest() + 1);
      draft_.put(deleted_field, draft_.ending());
      return ok;
    }
    // A file's deletion of what is not there yet must still beat the older rows that are to come.
    const bool forestalls = is_ended && change_.time > record.updated();
    const bool is_late = (matches || is_ended) && draft_.time < record.updated() && takes_late_deletion(draft_);
    if (verdict == Verdict::deleted || forestalls || is_late) draft_.put(deleted_field, draft_.ending());
    return ok;
  }

  // Into a key that holds nothing, the record goes as it is. Otherwise what it showed is a new write.
  Status restore() {
    TRY_ASSIGN(const Record saved, record_of_copy(change_.saved));
    const std::int64_t end = saved.expires();
    draft_.outcome.verdict = Verdict::absent;
    if (!saved.exists() || (end != 0 && end <= now_)) return ok;
    if (std::ranges::all_of(draft_.record.cells(), is_retraction) && draft_.record.erased == dawn_of_time) {
      adopt(saved);
      draft_.outcome.verdict = Verdict::created;
      return ok;
    }
    const Record shown = saved.as_of(end_of_time);
    for (const Field& field : schema_.columns) {
      if (&field != &table_.id_field())
        restored_.push_back({field.id, FieldEdit::Verb::assign, std::string(shown.value(field.id))});
    }
    expires_ = end;
    created_ = integer_of(shown.value(created_field));
    return write(restored_, {}, true);
  }

  // Its cells join the key's generation, as its own undos mean nothing here.
  void adopt(const Record& saved) {
    Record& delta = draft_.delta;
    std::tie(delta.first, delta.horizon, delta.erased) = std::tie(saved.first, saved.horizon, saved.erased);
    for (Cell cell : saved.cells()) {
      cell.provenance.born = cell.provenance.generation = draft_.provenance.generation;
      if (draft_.circumstances.level < 2) cell.provenance = {};
      if (!is_retraction(cell)) delta.add(cell);
    }
  }

  Status check(EditChecker& checker, const std::vector<FieldEdit>& edits) const {
    for (const FieldEdit& edit : edits) TRY(checker.check(edit));
    if (!(options_.writable.all && may_read_all()) && draft_.state.exists() && moves_expiry()) {
      return error(Errc::forbidden,
                   "changing when a record expires takes the right to write all its fields, and to read them");
    }
    return draft_.state.exists() || !change_.saved.empty() ? ok : checker.check_required();
  }

  bool may_read_all() const { return draft_.readable && options_.readable.all; }
  bool moves_expiry() const { return expires_.value_or(draft_.state.expires()) != draft_.state.expires(); }

  Status write(const std::vector<FieldEdit>& edits, const std::vector<FieldId>& unset_unless_given,
               bool only_differences) {
    const Record& state = draft_.state;
    ChangeOutcome& outcome = draft_.outcome;
    EditChecker checker(draft_, change_.saved.empty());
    TRY(check(checker, edits));
    deleted_ = std::max({deleted_, draft_.record.time_of(deleted_field), draft_.record.erased});
    CellWriter writer(draft_, only_differences, deleted_);
    const bool is_hidden = draft_.time <= deleted_;
    outcome.verdict = Verdict::older;
    if (is_hidden && (!draft_.is_imported() || !writer.past() || draft_.time <= draft_.record.erased)) {
      for (const FieldEdit& edit : edits) outcome.passed_over.push_back(edit.field);
      return ok;
    }

    constexpr std::size_t own_cells = 3;  // Those of mark_written().
    draft_.delta.reserve(edits.size() + own_cells);
    for (const FieldEdit& edit : edits) {
      const Field& field = *table_.find(edit.field);
      TRY(check_not_forgotten(draft_.record, field, edit, draft_.time));
      TRY(writer.apply(field, edit));
    }
    for (const FieldId id : unset_unless_given) TRY(unset(id, checker, writer));
    const bool changes = !is_hidden && (writer.changed() || !state.exists() || moves_expiry());
    if (changes) outcome.verdict = state.exists() ? Verdict::updated : Verdict::created;
    if (!changes && !is_hidden && outcome.passed_over.empty()) outcome.verdict = Verdict::unchanged;
    return mark(changes, writer.past());
  }

  Status unset(FieldId id, EditChecker& checker, CellWriter& writer) {
    const Field* const field = table_.find(id);
    if (field == nullptr || checker.given(id) || field == &table_.id_field() ||
        !table_.covers(options_.writable, *field))
      return ok;
    const bool is_unset = draft_.state.value(id).empty() && draft_.may_read(*field);
    if (!is_unset) TRY(checker.check({id, FieldEdit::Verb::assign, {}}));
    if (!is_unset || draft_.is_imported()) writer.assign(*field, {});
    return ok;
  }

  // Marks the record as written, or else repeats that mark for an import.
  Status mark(bool changes, const std::optional<Record>& past) {
    const Record& state = draft_.state;
    const bool renews = schema_.ttl > 0 && change_.time.value_or(draft_.time) > state.updated() && !expires_;
    const auto is_edit = [](const Cell& cell) { return cell.field >= first_field && !cell.is_repeat(); };
    const bool begins_earlier = draft_.is_imported() && past && !past->exists();
    const Record& base = past && draft_.time <= deleted_ ? *past : state;
    if (changes || renews || begins_earlier || std::ranges::any_of(draft_.delta.cells(), is_edit))
      return mark_written(!base.exists());
    if (!draft_.is_imported() || (!past && draft_.time <= draft_.record.updated())) return ok;
    for (const FieldId field : {written_field, table_.id_field().id})
      put_repeat(draft_, field, (past ? *past : state).value(field));
    return ok;
  }

  // See written_field.
  std::int64_t expiry_stamp() const {
    if (expires_) return *expires_ < 0 ? 1 : *expires_;
    if (schema_.ttl > 0) return -(now_ + schema_.ttl);
    return draft_.state.exists() ? std::max<std::int64_t>(integer_of(draft_.state.value(written_field)).value_or(0), 0)
                                 : 0;
  }

  Status mark_written(bool creates) {
    TRY_ASSIGN(std::string id, table_.id_value(change_.id));
    draft_.put(table_.id_field().id, draft_.delta.keep(std::move(id)));
    draft_.put(written_field, draft_.delta.keep(integer_value(expiry_stamp())));
    if (creates) draft_.put(created_field, draft_.delta.keep(integer_value(created_.value_or(draft_.time))));
    for (const Cell& cell : draft_.state.cells()) {
      const bool dropped =
          cell.field >= first_field && cell.field < schema_.next_field && table_.find(cell.field) == nullptr;
      if (dropped && !cell.value.empty()) draft_.put(cell.field, {});
    }
    return ok;
  }

  const Catalog& table_;
  const Schema& schema_;
  const RecordChange& change_;
  const ChangeOptions& options_;
  std::int64_t now_;
  Draft draft_;
  std::int64_t deleted_ = dawn_of_time;  // A write that is no later than this does not show.
  // A restore takes these from the saved record.
  std::optional<std::int64_t> expires_ = change_.expires;
  std::optional<std::int64_t> created_ = change_.created;
  std::vector<FieldEdit> restored_;  // The draft's cells point into them.
};

}  // namespace

Revision revise(const Catalog& table, const RecordChange& change, const ChangeOptions& options,
                const Circumstances& circumstances, std::string_view held, bool disputed) {
  auto revision = Reviser(table, change, options, circumstances).run(held, disputed);
  return revision ? std::move(*revision) : Revision{ChangeOutcome::rejection(revision.error())};
}

}  // namespace dendro
