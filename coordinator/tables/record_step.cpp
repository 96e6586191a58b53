#include "coordinator/tables/record_step.h"

#include <algorithm>

#include "base/varint.h"
#include "storage/record/retraction.h"

namespace dendro {
namespace {

using StepKind = RecordStep::Kind;

// A cell that an undo has only written again is the same cell.
bool precedes_in_any_generation(Cell a, Cell b) {
  a.provenance.generation = b.provenance.generation = 0;
  return comes_before(a, b);
}

std::vector<Cell> without_retractions(std::span<const Cell> cells) {
  std::vector<Cell> rest;
  std::ranges::remove_copy_if(cells, std::back_inserter(rest), is_retraction);
  return rest;
}

std::string encode_cells(const std::vector<Cell>& cells, bool with_values, std::int64_t horizon = dawn_of_time) {
  if (cells.empty()) return {};
  Record record;
  for (Cell cell : cells) {
    if (!with_values) cell.value = {};
    record.add(cell);
  }
  record.horizon = horizon;
  record.settle();
  record.first = record.horizon = cells.front().time;
  return record.encode();
}

// False if there is no difference.
bool note_difference(std::span<const Cell> cells_before, const Record& after, RecordStep& step) {
  const std::vector<Cell> was = without_retractions(cells_before);
  const std::vector<Cell> is = without_retractions(after.cells());
  std::vector<Cell> added;
  std::vector<Cell> dropped;
  std::vector<Cell> kept;
  std::ranges::set_difference(is, was, std::back_inserter(added), precedes_in_any_generation);
  std::ranges::set_difference(was, is, std::back_inserter(dropped), precedes_in_any_generation);
  if (added.empty() && dropped.empty()) return false;

  const auto is_deletion = [](const Cell& cell) { return cell.field == deleted_field; };
  if (std::ranges::all_of(added, &Cell::is_repeat) && std::ranges::all_of(dropped, &Cell::is_repeat)) {
    step.kind = StepKind::repeats;
  } else {
    Record before;
    for (const Cell& cell : was) before.add(cell);
    // A deletion may also be dropped just because the history has moved past it.
    const auto is_undone = [&](const Cell& cell) {
      return is_deletion(cell) && is_retracted(cell, retractions_of(after));
    };
    const bool whole = before.exists() != after.exists() || std::ranges::any_of(added, is_deletion) ||
                       std::ranges::any_of(dropped, is_undone);
    step.kind = whole ? StepKind::whole : StepKind::fields;
    std::ranges::set_intersection(is, was, std::back_inserter(kept), precedes_in_any_generation);
  }
  step.added = encode_cells(added, step.kind != StepKind::repeats);
  step.dropped = encode_cells(dropped, step.kind != StepKind::repeats);
  step.kept = encode_cells(kept, true, end_of_time);
  return true;
}

Result<Record> parse_cells(std::string_view bytes) {
  TRY_ASSIGN(Record record, Record::parse(bytes));
  record.horizon = dawn_of_time;
  return record;
}

// Sums over the cells of one field that decide what it shows.
std::uint64_t field_fingerprint(std::span<const Cell> cells, std::int64_t deleted) {
  const std::int64_t base = std::max(deleted, last_whole(cells, end_of_time));
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const bool is_last = i + 1 == cells.size() || cells[i + 1].slot != cells[i].slot;
    if (is_last && cells[i].time > (cells[i].slot.empty() ? deleted : base)) sum += identity_of(cells[i]);
  }
  return sum;
}

}  // namespace

std::string encode_step(std::string_view id, std::span<const Cell> before, const Record& after, bool partial) {
  RecordStep step{.id = std::string(id), .partial = partial};
  if (after.exists() && std::ranges::all_of(before, is_retraction)) {
    step.latest = after.updated();
    step.generation = after.generation();
    step.fingerprint = whole_fingerprint(after);
  } else if (!note_difference(before, after, step)) {
    return {};
  }
  std::string bytes;
  put_counted(bytes, encode(step));
  return bytes;
}

Result<std::vector<RecordStep>> decode_step(std::string_view step) {
  std::vector<RecordStep> records;
  for (ByteReader in(step); !in.finished();) {
    TRY_ASSIGN(records.emplace_back(), decode<RecordStep>(in.counted(), "step of an operation"));
  }
  return records;
}

Result<StepCells> StepCells::of(const RecordStep& step) {
  StepCells cells;
  TRY_ASSIGN(cells.added, parse_cells(step.added));
  TRY_ASSIGN(cells.dropped, parse_cells(step.dropped));
  TRY_ASSIGN(cells.before, parse_cells(step.kept));
  cells.after.merge(cells.before);
  cells.after.merge(cells.added);
  cells.before.merge(cells.dropped);
  return cells;
}

Result<std::string> step_without(std::string_view step, const StepPicker& picks) {
  TRY_ASSIGN(const std::vector<RecordStep> records, decode_step(step));
  std::string rest;
  for (const RecordStep& record : records) {
    TRY_ASSIGN(const StepCells cells, StepCells::of(record));
    if (!picks(record.id, cells.before.as_of(end_of_time), cells.after.as_of(end_of_time)))
      put_counted(rest, encode(record));
  }
  return rest;
}

std::uint64_t identity_of(const Cell& cell) {
  std::uint64_t hash = mix64(static_cast<std::uint64_t>(cell.time) + mix64(cell.provenance.token));
  hash += std::uint64_t{cell.field} << 32U | std::uint64_t{cell.provenance.born} << 8U | (cell.is_repeat() ? 1U : 0U);
  if (!cell.slot.empty()) hash = hash64(cell.slot, hash);
  if (!cell.source.empty()) hash = hash64(cell.source, hash);
  return hash64(cell.is_repeat() ? std::string_view() : cell.value, hash);
}

// Every write marks the record and gives its id, and those cells may outlast the write's undo. So of them only a repeat
// counts, and an expiry that a writer gave.
std::uint64_t whole_fingerprint(const Record& record) {
  const Cell* const deletion = record.find(deleted_field);
  const std::int64_t deleted = record.time_of(deleted_field);
  std::uint64_t sum = deletion == nullptr ? 0 : identity_of(*deletion);
  if (!record.exists()) return sum;
  const Cell& written = *record.find(written_field);
  sum += written.is_repeat()
             ? identity_of(written)
             : mix64(std::max<std::int64_t>(integer_of(written.value).value_or(0), 0) + std::uint64_t{1});
  for (std::span<const Cell> rest = record.cells(); !rest.empty();) {
    const std::span<const Cell> cells = first_field_of(rest);
    rest = rest.subspan(cells.size());
    const FieldId field = cells.front().field;
    if (field == created_field || field > first_field) sum += field_fingerprint(cells, deleted);
  }
  return sum;
}

std::uint64_t fingerprint(const Record& record, FieldId field, std::string_view slot) {
  const std::int64_t deleted = record.time_of(deleted_field);
  if (slot.empty()) return field_fingerprint(record.cells_of(field), deleted);
  std::vector<Cell> cells;
  for (const Cell* const cell : {record.find(field), record.find(field, slot)}) {
    if (cell != nullptr) cells.push_back(*cell);
  }
  return field_fingerprint(cells, deleted);
}

}  // namespace dendro
