#include "storage/value.h"

namespace dendro {

Result<Row> Parts::get(PartId id) {
  ++reads_;
  if (const auto found = added_.find(id); found != added_.end()) return found->second;
  TRY_ASSIGN(Row row, load_(id));
  if (!row) return error(Errc::not_found, "a part of the value is missing");
  return row;
}

}  // namespace dendro
