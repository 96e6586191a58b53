#include "storage/store/tails.h"

#include "base/prefetch.h"

namespace dendro {
namespace {

constexpr std::size_t busy_tail_bytes = 3 * cache_line_bytes;

// Of an entry, its slots and their allocations.
std::size_t overhead(const Key& key) { return key.bytes().size() + 256; }

}  // namespace

void Tails::insert(const Key& key, Entry entry) {
  if (3 * ordered.size() >= slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.entry != nullptr) slots_[slot_for(slot.point)] = slot;
    }
  }
  memory += overhead(key) + entry.tail->memory();
  auto& [bytes, stored] = *ordered.emplace(key.bytes(), std::move(entry)).first;
  slots_[slot_for(key.point())] = {key.point(), bytes, &stored, stored.tail.get()};
}

void Tails::erase(const Key& key) {
  std::size_t slot = slot_for(key.point());
  memory -= overhead(key) + slots_[slot].tail->memory();
  slots_[slot] = {};
  ordered.erase(key.bytes());
  // The slots behind it may have been pushed past it, so they are placed again.
  for (slot = after(slot); slots_[slot].entry != nullptr; slot = after(slot)) {
    const Slot moved = std::exchange(slots_[slot], {});
    slots_[slot_for(moved.point)] = moved;
  }
}

// Each pass reads the addresses that the one before has fetched: the slots, then the tails, then the tails' ends.
void Tails::prefetch(std::span<const Change> changes, Use use) const {
  for (const Change& change : changes) __builtin_prefetch(&slots_[home_of(change.key.point)]);
  for (const Change& change : changes) {
    const Slot& slot = slots_[slot_for(change.key.point)];
    if (slot.entry == nullptr) continue;
    __builtin_prefetch(slot.entry);
    __builtin_prefetch(&slot.key.front());
    __builtin_prefetch(&slot.key.back());
    for (std::size_t at = 0; at < busy_tail_bytes; at += cache_line_bytes) {
      const char* const line = reinterpret_cast<const char*>(slot.tail) + at;
      if (use == Use::absorb) {
        prefetch_to_write(line);
      } else {
        __builtin_prefetch(line);
      }
    }
  }
  if (use == Use::read) return;
  for (const Change& change : changes) {
    if (const Tail* const tail = slots_[slot_for(change.key.point)].tail) prefetch_to_write(tail->end());
  }
}

}  // namespace dendro
