#include "storage/value.h"

namespace dendro {

Result<bool> Issuer::resumes(std::size_t runs) const {
  if (runs < runs_named || past == Past::in_doubt) return false;
  if (past == Past::whole) return true;
  return Error{Errc::unavailable, "the replica has yet to catch up with the others", Cause::past_unchecked};
}

Result<Row> Parts::get(PartId id) {
  if (const auto found = added_.find(id); found != added_.end()) return found->second;
  ++reads_;
  TRY_ASSIGN(Row row, load_(id));
  if (!row) return error(Errc::not_found, "a part of the value is missing");
  return row;
}

}  // namespace dendro
