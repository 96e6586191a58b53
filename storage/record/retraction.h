// How an undo takes cells out of a record, whose merge is a union.
//
// A *retraction* is a cell that removes another, with all that this one could have superseded. If it spared those, the
// merge would depend on whether they had met before. It reaches only cells of earlier generations than its own. So the
// undo writes what is to stay again in the new generation, with its old times, and later writes are safe from it
// whatever their times are.
#pragma once

#include "storage/record/record.h"

namespace dendro {

// The slot, in `forgotten_field`, of a retraction of such a cell. That of a whole value reaches all slots of its field,
// and that of a deletion all fields, up to the retraction's time. The latter holds an Ending if it ends the record.
std::string retraction_slot(FieldId field, std::string_view slot = {});
bool is_retraction(const Cell& cell);
// Those of the record's cells that are retractions.
std::span<const Cell> retractions_of(const Record& record);
// Whether one of these, which are in order, removes the cell.
bool is_retracted(const Cell& cell, std::span<const Cell> retractions);

}  // namespace dendro
