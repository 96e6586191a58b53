#include "storage/engine/garbage.h"

#include <algorithm>

#include "base/limits.h"

namespace dendro {
namespace {

// The deletion of a row does not say how much it frees. This is about a chunk's size.
constexpr std::uint64_t deleted_row_bytes = 16 * limits::kib;
constexpr std::size_t places_max = 1024;

}  // namespace

void Garbage::note(const Batch& batch) {
  const auto deleted = std::ranges::count(batch.changes, nullptr, &Batch::Change::value);
  if (deleted == 0 && batch.freed.empty()) return;
  const std::scoped_lock lock(mutex_);
  bytes_ += static_cast<std::uint64_t>(deleted) * deleted_row_bytes;
  for (const auto& [place, freed] : batch.freed) {
    bytes_ += freed;
    if (places_.size() < places_max || places_.contains(place)) places_[place] += freed;
  }
}

Garbage::Places Garbage::places() const {
  const std::scoped_lock lock(mutex_);
  return places_;
}

void Garbage::forget() {
  const std::scoped_lock lock(mutex_);
  bytes_ = 0;
  places_.clear();
}

void Garbage::forget(const std::string& place) {
  const std::scoped_lock lock(mutex_);
  if (const auto forgotten = places_.extract(place)) bytes_ -= forgotten.mapped();
}

}  // namespace dendro
