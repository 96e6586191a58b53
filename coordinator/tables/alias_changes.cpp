#include "coordinator/tables/alias_changes.h"

#include "coordinator/tables/draft.h"
#include "storage/record/retraction.h"

namespace dendro {
namespace {

// No cell that is older than this can give the alias to the record, or take it away.
std::int64_t alias_decided_at(const Record& record, FieldId field, std::string_view value) {
  return std::max({record.time_of(field), record.time_of(field, slot_of(Slot::element, value)),
                   record.time_of(deleted_field), record.erased});
}

}  // namespace

std::vector<Alias> aliases_of(const Catalog& table, const Record& record, const Record& state) {
  std::vector<Alias> aliases;
  if (!table.has_aliases() || !state.exists()) return aliases;
  const std::uint16_t generation = record.generation();
  for (const Cell& cell : state.cells()) {
    const Field* const field = table.find(cell.field);
    if (field == nullptr || !field->alias) continue;
    for (const std::string_view value : terms_of(cell.value))
      aliases.push_back({cell.field, std::string(value), alias_decided_at(record, cell.field, value), generation});
  }
  return aliases;
}

bool is_decided(const Record& record, const Alias& alias) {
  // The cells that the record holds may be those that an undo is about to retract.
  if (record.generation() < alias.generation) return record.erased >= alias.time;
  const std::string slot = slot_of(Slot::element, alias.value);
  const Cell giver{
      .field = alias.field, .slot = slot, .time = alias.time, .provenance = {.generation = alias.generation}};
  return alias_decided_at(record, alias.field, alias.value) >= alias.time ||
         is_retracted(giver, retractions_of(record));
}

}  // namespace dendro
