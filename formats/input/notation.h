// Settles how a table writes its times and its numbers. What its first rows leave open is asked in the layout.
#pragma once

#include "formats/input/layout.h"
#include "formats/input/table/preamble.h"

namespace dendro {

// Each requires the columns' roles.
Status settle_times(const FoundTable& table, const PreambleFacts& facts, Layout& layout);
void settle_date_order(const FoundTable& table, std::span<const std::size_t> columns, Layout& layout);
void settle_decimal_mark(const FoundTable& table, Layout& layout);

}  // namespace dendro
