#include "storage/store/tails.h"

namespace dendro {
namespace {

constexpr std::size_t cache_line_bytes = 64;

// Of an entry, its slots and their allocations.
std::size_t overhead(const Key& key) { return key.bytes().size() + 256; }

}  // namespace

std::size_t Tails::slot_for(std::uint64_t point, std::string_view key) const {
  std::size_t slot = home_of(point);
  while (slots_[slot].entry != nullptr && (slots_[slot].point != point || slots_[slot].key != key)) slot = after(slot);
  return slot;
}

Tails::Entry* Tails::find(const Key& key) { return slots_[slot_for(key.point(), key.bytes())].entry; }

void Tails::insert(const Key& key, Entry entry) {
  if (2 * ordered.size() >= slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.entry != nullptr) slots_[slot_for(slot.point, slot.key)] = slot;
    }
  }
  memory += overhead(key) + entry.tail->memory();
  auto& [bytes, stored] = *ordered.emplace(key.bytes(), std::move(entry)).first;
  slots_[slot_for(key.point(), bytes)] = {key.point(), bytes, &stored, stored.tail.get()};
}

void Tails::erase(const Key& key) {
  std::size_t slot = slot_for(key.point(), key.bytes());
  memory -= overhead(key) + slots_[slot].tail->memory();
  slots_[slot] = {};
  ordered.erase(key.bytes());
  // The slots behind it may have been pushed past it, so they are placed again.
  for (slot = after(slot); slots_[slot].entry != nullptr; slot = after(slot)) {
    const Slot moved = std::exchange(slots_[slot], {});
    slots_[slot_for(moved.point, moved.key)] = moved;
  }
}

void Tails::prefetch(std::span<const Key> keys) const {
  for (const Key& key : keys) __builtin_prefetch(&slots_[home_of(key.point())]);
  for (const Key& key : keys) {
    std::size_t at = home_of(key.point());
    while (slots_[at].entry != nullptr && slots_[at].point != key.point()) at = after(at);
    const Slot& slot = slots_[at];
    if (slot.entry == nullptr) continue;
    __builtin_prefetch(slot.entry);
    __builtin_prefetch(&slot.key.front());
    __builtin_prefetch(&slot.key.back());
    __builtin_prefetch(slot.tail);
    __builtin_prefetch(reinterpret_cast<const char*>(slot.tail) + cache_line_bytes);
  }
}

}  // namespace dendro
