// Which aliases a record has, and since when. Pure functions.
#pragma once

#include "coordinator/tables/catalog.h"
#include "storage/record/record.h"

namespace dendro {

struct Alias {
  FieldId field = 0;
  std::string value;
  // Of the cell that gives it to the record.
  std::int64_t time = 0;
  std::uint16_t generation = 0;
};

// `state` is what the record shows.
std::vector<Alias> aliases_of(const Catalog& table, const Record& record, const Record& state);
// True if such a cell, were it still to arrive, could no longer give the alias to the record.
bool is_decided(const Record& record, const Alias& alias);

}  // namespace dendro
