#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "storage/store/changes.h"
#include "storage/value.h"

namespace dendro {

// The open tails of one lane, by key. A tail holds a value's latest small copies in memory, so that each costs a few
// bytes of the journal and not a rewrite of the value. The value is its rows merged with its tail. The lane alone
// changes the tails, under the mutex; other threads read under it, and may see a copy just before it is synced.
//
// A tail leaves only after the commit that sealed it. So a reader that copies a tail first and reads the disk second
// misses nothing, and what it sees twice merges away.
struct Tails {
  struct Entry {
    std::unique_ptr<Tail> tail;
    // The disk may have moved on, so the tail is good only for its copy().
    bool closed = false;
    std::uint64_t checkpoints_begun = 0;  // When it last took a copy.
  };
  enum class Use : bool { read, absorb };
  using Ordered = std::map<std::string, Entry, std::less<>>;

  std::mutex mutex;
  Ordered ordered;
  std::size_t memory = 0;
  // The points of the keys whose tails are sealed but still in the journal, each with its Entry::checkpoints_begun.
  // Such a value cannot be forgotten yet, as a replay would bring part of it back. The lane's alone.
  std::unordered_map<std::uint64_t, std::uint64_t> lingering;
  std::uint64_t checkpoints_begun = 0;
  // The new keys that are not in the ring's index yet, where handoff and transfers look for them. A tail outlives a
  // commit that fails, so these are left to the next. The lane's alone.
  std::vector<Key> unindexed;

  // Null if there is none.
  Entry* find(KeyView key) {
    const Slot& slot = slots_[slot_for(key.point)];
    return slot.key == key.bytes ? slot.entry : nullptr;
  }
  // The journal names a tail by its point, so a key whose point another tail has cannot have one.
  bool has_room_for(KeyView key) const { return slots_[slot_for(key.point)].entry == nullptr; }
  void insert(const Key& key, Entry entry);
  void erase(const Key& key);
  // Starts to bring these keys' tails into the processor's cache. Waiting for each in turn is most of a live write.
  void prefetch(std::span<const Change> changes, Use use) const;

 private:
  // The index is a table with open addressing, because its slots can be prefetched.
  struct Slot {
    std::uint64_t point = 0;
    std::string_view key;
    Entry* entry = nullptr;  // Null in a free slot.
    const Tail* tail = nullptr;
  };

  std::size_t home_of(std::uint64_t point) const { return point & (slots_.size() - 1); }
  std::size_t after(std::size_t slot) const { return home_of(slot + 1); }
  // The slot of the point, or the free one where it would go.
  std::size_t slot_for(std::uint64_t point) const {
    std::size_t slot = home_of(point);
    while (slots_[slot].entry != nullptr && slots_[slot].point != point) slot = after(slot);
    return slot;
  }

  std::vector<Slot> slots_{16};  // A power of two, and at most a third full.
};

}  // namespace dendro
