#include "storage/store/pending_rows.h"

#include <algorithm>

namespace dendro {
namespace {

// Empties `rows`.
template <class Rows>
std::vector<Batch::Change> take_changes(Rows& rows) {
  std::vector<Batch::Change> changes;
  changes.reserve(rows.size());
  while (!rows.empty()) {
    auto row = rows.extract(rows.begin());
    changes.push_back({std::move(row.key()), std::move(row.mapped())});
  }
  std::ranges::sort(changes, {}, &Batch::Change::key);
  return changes;
}

}  // namespace

// A row that moves is deleted in one tier and written in the other, so a deletion in memory is looked at last.
Result<Row> PendingRows::get(const std::string& row) {
  const auto in_memory = memory_.empty() ? memory_.end() : memory_.find(row);
  if (in_memory != memory_.end() && in_memory->second) return in_memory->second;
  if (const auto on_disk = disk_.find(row); on_disk != disk_.end()) return on_disk->second;
  return in_memory != memory_.end() ? Row() : engine_.get(row);
}

void PendingRows::put(Tier tier, std::string row, Row value) {
  bytes_ += row.size() + (value ? value->size() : 0);
  (tier == Tier::memory ? memory_ : disk_).insert_or_assign(std::move(row), std::move(value));
}

Status PendingRows::commit_to_disk() {
  return disk_.empty() ? ok : engine_.commit({take_changes(disk_), basis_, std::move(freed_)});
}

void PendingRows::commit_to_memory() {
  if (!memory_.empty()) engine_.commit_to_memory({take_changes(memory_), {}});
}

}  // namespace dendro
