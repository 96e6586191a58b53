#include "coordinator/tables/revision.h"

#include <algorithm>

#include "base/limits_tables.h"
#include "coordinator/tables/cell_writer.h"
#include "coordinator/tables/edit_checker.h"
#include "coordinator/tables/forgetting.h"
#include "coordinator/tables/rules.h"

namespace dendro {
namespace {

using Action = RecordChange::Action;
using Verdict = ChangeOutcome::Verdict;

// Moves the change just past the cells that have its time, or that were moved past that time before it.
void follow_ties(Draft& draft) {
  const std::int64_t first = draft.time;
  const std::int64_t end = first + (first % limits::import_time_step == 0 ? limits::import_time_step : 1);
  for (const Cell& cell : draft.record.cells()) {
    if (cell.time >= first && cell.time < end) draft.time = std::max(draft.time, cell.time + 1);
  }
}

// Up to when the record may forget what was superseded, once it has the change.
std::int64_t horizon_after(const Draft& draft, const Schema& schema) {
  std::vector<std::int64_t> versions = draft.record.versions();
  if (!std::ranges::binary_search(versions, draft.time))
    versions.insert(std::ranges::upper_bound(versions, draft.time), draft.time);
  if (!schema.has_history()) return versions.back();
  const std::size_t kept = schema.history_versions;
  const std::int64_t by_count = kept == 0                ? end_of_time
                                : kept > versions.size() ? dawn_of_time
                                                         : versions[versions.size() - kept];
  return std::min(by_count, schema.history_span == 0 ? end_of_time : draft.now - schema.history_span);
}

std::size_t bytes_of_cells(const Record& record) {
  std::size_t bytes = 0;
  for (const Cell& cell : record.cells()) bytes += cell.slot.size() + cell.value.size() + sizeof(std::uint32_t);
  return bytes;
}

// Requires that the draft's record has the change. `after` is what it then shows.
Status check_size(const Draft& draft, const Record& after) {
  if (!after.exists()) return ok;
  if (const std::size_t bytes = bytes_of_cells(after);
      bytes > limits::record_bytes && bytes > bytes_of_cells(draft.state)) {
    return error(Errc::too_large, "the record would have {} bytes; the limit is {}", bytes, limits::record_bytes);
  }
  if (bytes_of_cells(draft.record) <= limits::record_history_bytes) return ok;
  return error(Errc::too_large, "the record and its history would have more than {} bytes: keep less history",
               limits::record_history_bytes);
}

std::vector<Alias> aliases_of(const Catalog& table, const Draft& draft, const Record& state, bool only_written) {
  std::vector<Alias> aliases;
  for (const Cell& cell : state.cells()) {
    const Field* const field = table.find(cell.field);
    if (field == nullptr || !field->alias || !state.exists() ||
        (only_written && draft.delta.cells_of(cell.field).empty()))
      continue;
    for (const std::string_view value : terms_of(cell.value)) {
      aliases.push_back({cell.field, std::string(value), alias_decided_at(draft.record, cell.field, value)});
    }
  }
  return aliases;
}

// Decides what a change does to the record as a whole: create, update, delete or restore it, or nothing.
class Reviser {
 public:
  Reviser(const Catalog& table, const RecordChange& change, const ChangeOptions& options, std::int64_t now,
          std::uint64_t random)
      : table_(table),
        schema_(table.schema()),
        change_(change),
        options_(options),
        random_(random),
        draft_{.now = now, .source = options.source} {}

  Result<Revision> run(std::string_view held, bool disputed) {
    TRY_ASSIGN(draft_.record, record_of_copy(held));
    if (const std::int64_t end = draft_.record.expires(); end != 0 && end <= draft_.now) {
      draft_.delta.erased = draft_.record.updated();
      draft_.record.merge(draft_.delta);
    }
    draft_.state = draft_.record.as_of(end_of_time);
    if (change_.time > draft_.now + std::chrono::nanoseconds(limits::future_change).count()) {
      return error(Errc::invalid, "the time of the change is more than an hour in the future");
    }
    draft_.time =
        change_.time.value_or(std::max(draft_.now, std::max(draft_.record.updated(), draft_.record.erased) + 1));
    if (options_.only_differences && change_.time) follow_ties(draft_);
    const bool matches = draft_.state.exists() && passes_all(options_.filters, draft_.state);
    if (change_.action == Action::create && draft_.state.exists())
      return error(Errc::conflict, "a record with this id exists");
    if (!change_.saved.empty()) {
      TRY(restore());
    } else if (change_.action == Action::remove) {
      TRY(remove(matches));
    } else if (change_.action == Action::update && !matches) {
      draft_.outcome.verdict = Verdict::absent;
    } else {
      TRY(write(change_.edits, options_.unset_unless_given, options_.only_differences));
    }
    return finish(disputed);
  }

 private:
  Status remove(bool matches) {
    if (!options_.writable.all)
      return error(Errc::forbidden, "deleting a record takes the right to write all its fields");
    draft_.outcome.verdict = !matches                               ? Verdict::absent
                             : draft_.state.updated() > draft_.time ? Verdict::older
                                                                    : Verdict::deleted;
    // A file's deletion of what is not there yet must still beat the older rows that are to come.
    const bool forestalls = !draft_.state.exists() && change_.time > draft_.record.updated();
    if (draft_.outcome.verdict == Verdict::deleted || forestalls) {
      draft_.put(deleted_field,
                 draft_.delta.keep(integer_value(draft_.now + std::max(schema_.deletes_kept, schema_.history_span))));
    }
    return ok;
  }

  // Into a key that holds nothing, the record goes as it is. Otherwise what it showed is a new write.
  Status restore() {
    TRY_ASSIGN(Record saved, record_of_copy(change_.saved));
    const std::int64_t end = saved.expires();
    draft_.outcome.verdict = Verdict::absent;
    if (!saved.exists() || (end != 0 && end <= draft_.now)) return ok;
    if (draft_.record.cells().empty() && draft_.record.erased == dawn_of_time) {
      draft_.delta = std::move(saved);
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

  Status write(const std::vector<FieldEdit>& edits, const std::vector<FieldId>& unset_unless_given,
               bool only_differences) {
    const Record& state = draft_.state;
    ChangeOutcome& outcome = draft_.outcome;
    const bool restores = !change_.saved.empty();
    const bool moves_expiry = expires_.value_or(state.expires()) != state.expires();
    EditChecker checker(table_, options_, !restores);
    for (const FieldEdit& edit : edits) TRY(checker.check(edit));
    if (!options_.writable.all && state.exists() && moves_expiry) {
      return error(Errc::forbidden, "changing when a record expires takes the right to write all its fields");
    }
    if (!state.exists() && !restores) TRY(checker.check_required());
    if (draft_.time <= std::max(draft_.record.time_of(deleted_field), draft_.record.erased)) {
      for (const FieldEdit& edit : edits) outcome.passed_over.push_back(edit.field);
      outcome.verdict = Verdict::older;
      return ok;
    }

    CellWriter writer(table_, options_, draft_, only_differences, random_);
    for (const FieldEdit& edit : edits) {
      const Field& field = *table_.find(edit.field);
      TRY(check_not_forgotten(draft_.record, field, edit, draft_.time));
      writer.apply(field, edit);
    }
    for (const FieldId id : unset_unless_given) {
      const Field* const field = table_.find(id);
      if (field == nullptr || checker.given(id) || field == &table_.id_field() ||
          !table_.covers(options_.writable, *field))
        continue;
      if (state.value(id).empty() && table_.covers(options_.readable, *field)) continue;
      TRY(checker.check({id, FieldEdit::Verb::assign, {}}));
      writer.assign(*field, {});
    }
    const bool changes = writer.changed() || !state.exists() || moves_expiry;
    outcome.verdict = !state.exists()               ? Verdict::created
                      : changes                     ? Verdict::updated
                      : outcome.passed_over.empty() ? Verdict::unchanged
                                                    : Verdict::older;
    const bool renews = schema_.ttl > 0 && change_.time.value_or(draft_.time) > state.updated() && !expires_;
    return changes || renews || !draft_.delta.cells().empty() ? mark_written() : ok;
  }

  // See written_field.
  std::int64_t expiry_stamp() const {
    if (expires_) return *expires_ < 0 ? 1 : *expires_;
    if (schema_.ttl > 0) return -(draft_.now + schema_.ttl);
    return draft_.state.exists() ? std::max<std::int64_t>(integer_of(draft_.state.value(written_field)).value_or(0), 0)
                                 : 0;
  }

  Status mark_written() {
    TRY_ASSIGN(std::string id, table_.id_value(change_.id));
    draft_.put(table_.id_field().id, draft_.delta.keep(std::move(id)));
    draft_.put(written_field, draft_.delta.keep(integer_value(expiry_stamp())));
    if (!draft_.state.exists())
      draft_.put(created_field, draft_.delta.keep(integer_value(created_.value_or(draft_.time))));
    for (const Cell& cell : draft_.state.cells()) {
      const bool dropped =
          cell.field >= first_field && cell.field < schema_.next_field && table_.find(cell.field) == nullptr;
      if (dropped && !cell.value.empty()) draft_.put(cell.field, {});
    }
    return ok;
  }

  Result<Revision> finish(bool disputed) {
    Record& record = draft_.record;
    Record& delta = draft_.delta;
    const bool writes = !delta.cells().empty();
    if (writes && delta.first == end_of_time) {
      delta.first = draft_.time;
      delta.horizon = horizon_after(draft_, schema_);
    }
    delta.settle();
    std::vector<Alias> before;
    if (table_.has_aliases()) before = aliases_of(table_, draft_, draft_.state, false);
    const std::size_t bytes_before = bytes_of_cells(record);
    record.merge(delta);
    const Record after = record.as_of(end_of_time);
    Revision revision{std::move(draft_.outcome)};
    if (options_.wants_state) revision.outcome.state = after.encode();
    if (!writes && (!disputed || record.cells().empty())) return revision;

    TRY(check_size(draft_, after));
    if (table_.has_aliases()) {
      const std::vector<Alias> kept = aliases_of(table_, draft_, after, false);
      if (kept.size() > std::max(before.size(), limits::record_aliases))
        return error(Errc::too_large, "the record would have {} aliases; the limit is {}", kept.size(),
                     limits::record_aliases);
      revision.claimed = aliases_of(table_, draft_, after, true);
      std::ranges::copy_if(before, std::back_inserter(revision.released), [&](const Alias& old) {
        return std::ranges::none_of(kept,
                                    [&](const Alias& now) { return now.field == old.field && now.value == old.value; });
      });
    }
    if (after.exists()) {
      revision.forgetting = plan_forgetting(record, draft_.now, random_);
      if (!revision.forgetting.empty()) revision.whole_copy = copy_of(record);
      revision.growth = std::max(bytes_of_cells(record), bytes_before) - bytes_before;
    }
    if (draft_.increments.empty()) {
      // What a disputed read found may be on one replica only, and the outcome rests on it, so it is written too.
      revision.copy = copy_of(disputed ? record : delta);
    } else {
      revision.update = RecordUpdate{.record = record.encode(),
                                     .increments = std::move(draft_.increments),
                                     .time = draft_.time,
                                     .source = options_.source};
    }
    return revision;
  }

  const Catalog& table_;
  const Schema& schema_;
  const RecordChange& change_;
  const ChangeOptions& options_;
  std::uint64_t random_;
  Draft draft_;
  // A restore takes these from the saved record.
  std::optional<std::int64_t> expires_ = change_.expires;
  std::optional<std::int64_t> created_ = change_.created;
  std::vector<FieldEdit> restored_;  // The draft's cells point into them.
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
