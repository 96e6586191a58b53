#include "storage/record/retraction.h"

#include <algorithm>

#include "base/bytes.h"

namespace dendro {
namespace {

// The slot of a Forgetting begins with a time, and so never with this.
constexpr char retraction_mark = '\xff';

}  // namespace

std::string retraction_slot(FieldId field, std::string_view slot) {
  std::string whole(1, retraction_mark);
  append_big_endian(whole, field);
  return whole.append(slot);
}

bool is_retraction(const Cell& cell) { return cell.field == forgotten_field && cell.slot.starts_with(retraction_mark); }

std::span<const Cell> retractions_of(const Record& record) {
  const std::span<const Cell> cells = record.cells_of(forgotten_field);
  return {std::ranges::find_if(cells, is_retraction), cells.end()};
}

bool is_retracted(const Cell& cell, std::span<const Cell> retractions) {
  if (retractions.empty() || is_retraction(cell)) return false;
  const auto reaches = [&](const Cell& retraction) {
    return cell.time <= retraction.time && cell.provenance.generation < retraction.provenance.generation;
  };
  const auto reached_from = [&](std::string_view slot) {
    return std::any_of(std::ranges::lower_bound(retractions, slot, {}, &Cell::slot),
                       std::ranges::upper_bound(retractions, slot, {}, &Cell::slot), reaches);
  };
  return reached_from(retraction_slot(deleted_field)) || reached_from(retraction_slot(cell.field)) ||
         (!cell.slot.empty() && reached_from(retraction_slot(cell.field, cell.slot)));
}

}  // namespace dendro
