#include "storage/store/changes.h"

namespace dendro {

Result<Key> Change::checked_key() const {
  TRY_ASSIGN(Key checked, Key::from_bytes(key.bytes));
  if (checked.point() != key.point) return error(Errc::corrupt, "a change has the point of another key");
  return checked;
}

}  // namespace dendro
