#include "coordinator/tables/record_step.h"

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <unordered_map>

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

// The cells of a record around a change, without its retractions.
struct Difference {
  using Cells = boost::container::small_vector<const Cell*, 64>;
  Cells added;
  Cells dropped;
  Cells kept;

  Difference(std::span<const Cell> before, std::span<const Cell> after) {
    const auto take = [](std::span<const Cell>& from, Cells& to) {
      if (!is_retraction(from.front())) to.push_back(from.data());
      from = from.subspan(1);
    };
    const auto begins_earlier = [](std::span<const Cell> a, std::span<const Cell> b) {
      if (a.empty() || b.empty()) return !a.empty();
      return a[0].field != b[0].field ? a[0].field < b[0].field : precedes_in_any_generation(a[0], b[0]);
    };
    while (!before.empty() || !after.empty()) {
      if (begins_earlier(before, after)) {
        take(before, dropped);
      } else if (begins_earlier(after, before)) {
        take(after, added);
      } else {
        take(after, kept);
        before = before.subspan(1);
      }
    }
  }

  // Undoing field by field needs only the record's own fields, its id, and the fields that changed.
  void forget_untouched_fields() {
    const auto has = [](const Cells& cells, FieldId field) {
      return std::ranges::binary_search(cells, field, {}, &Cell::field);
    };
    const auto is_untouched = [&](const Cell* cell) {
      return cell->field > first_field && !has(added, cell->field) && !has(dropped, cell->field);
    };
    kept.erase(std::remove_if(kept.begin(), kept.end(), is_untouched), kept.end());
  }
};

// An undo never puts back what its step added. It only has to know those cells again, for which a short digest of each
// value will do beside its time and writer.
constexpr std::size_t digest_bytes = 2;
using ValueDigest = std::array<char, digest_bytes>;

bool is_digested(const Cell& cell) { return cell.field > first_field && cell.value.size() >= digest_bytes; }

Cell digested(Cell cell, ValueDigest& digest) {
  if (!is_digested(cell)) return cell;
  const std::uint64_t hash = hash64(cell.value);
  digest = {static_cast<char>(hash), static_cast<char>(hash >> 8U)};
  cell.value = {digest.data(), digest.size()};
  return cell;
}

// Gives the cells the values that `held` has for them. Those that it lacks keep their digests, and so match nothing.
Record with_held_values(const Record& added, const Record& held) {
  std::unordered_map<std::uint64_t, std::string_view> values;
  ValueDigest digest{};
  for (const Cell& cell : held.cells()) values.emplace(identity_of(digested(cell, digest)), cell.value);
  Record whole;
  for (Cell cell : added.cells()) {
    if (const auto found = values.find(identity_of(cell)); found != values.end()) cell.value = found->second;
    whole.add(cell);
  }
  whole.settle();
  return whole;
}

enum class Values : std::uint8_t { none, digests, whole };

std::string encode_cells(const Difference::Cells& cells, Values values, std::int64_t horizon = dawn_of_time) {
  if (cells.empty()) return {};
  Record record;
  record.reserve(cells.size());
  std::vector<ValueDigest> digests(values == Values::digests ? cells.size() : 0);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    Cell cell = *cells[i];
    if (values == Values::none) cell.value = {};
    record.add(values == Values::digests ? digested(cell, digests[i]) : cell);
  }
  record.horizon = horizon;
  record.settle();
  record.first = record.horizon = cells.front()->time;
  return record.encode();
}

bool existed(std::span<const Cell> cells) {
  Record own;
  for (const Cell& cell : cells) {
    if (cell.field > written_field) break;
    own.add(cell);
  }
  return own.exists();
}

StepKind kind_of(const Difference& difference, std::span<const Cell> before, const Record& after) {
  if (std::ranges::all_of(difference.added, &Cell::is_repeat) &&
      std::ranges::all_of(difference.dropped, &Cell::is_repeat))
    return StepKind::repeats;
  const auto is_deletion = [](const Cell* cell) { return cell->field == deleted_field; };
  // A deletion may also be dropped just because the history has moved past it.
  const auto is_undone = [&](const Cell* cell) {
    return is_deletion(cell) && is_retracted(*cell, retractions_of(after));
  };
  const bool whole = existed(before) != after.exists() || std::ranges::any_of(difference.added, is_deletion) ||
                     std::ranges::any_of(difference.dropped, is_undone);
  return whole ? StepKind::whole : StepKind::fields;
}

// False if there is no difference.
bool note_difference(std::span<const Cell> before, const Record& after, RecordStep& step) {
  Difference difference(before, after.cells());
  if (difference.added.empty() && difference.dropped.empty()) return false;
  step.kind = kind_of(difference, before, after);
  if (step.kind == StepKind::repeats) {
    step.added = encode_cells(difference.added, Values::none);
    step.dropped = encode_cells(difference.dropped, Values::none);
    return true;
  }
  if (step.kind == StepKind::fields) difference.forget_untouched_fields();
  step.added = encode_cells(difference.added, step.kind == StepKind::fields ? Values::digests : Values::whole);
  step.dropped = encode_cells(difference.dropped, Values::whole);
  step.kept = encode_cells(difference.kept, Values::whole, end_of_time);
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

Result<StepCells> StepCells::of(const RecordStep& step, const Record& held) {
  StepCells cells;
  TRY_ASSIGN(cells.added, parse_cells(step.added));
  if (step.kind == StepKind::fields) cells.added = with_held_values(cells.added, held);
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
    TRY_ASSIGN(const StepCells cells, StepCells::of(record, {}));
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
