#pragma once

#include "storage/record/record.h"

namespace dendro {

// The one cell that a field's cells from just after `after` up to `until` come to: the last whole value, with the
// changes to it applied. It has the time and the provenance of the last that counted, which a repeat of the value
// before it does not. A new value is put in `kept`.
std::optional<Cell> fold(std::span<const Cell> cells, std::int64_t after, std::int64_t until,
                         std::forward_list<std::string>& kept);

// The time of the whole value, or the deletion, that a counter's tallies add to. That is never a repeat, so an import
// which changes nothing loses no increment that races it.
std::int64_t tally_base(const Record& record, FieldId field);

}  // namespace dendro
