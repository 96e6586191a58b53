#pragma once

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

#include "base/hash.h"
#include "storage/value.h"

namespace dendro {

// The open tails of one lane, by key. The lane alone changes them, under the mutex; other threads read under it.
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
  using Ordered = std::map<std::string, Entry, std::less<>>;

  std::mutex mutex;
  Ordered ordered;
  std::size_t memory = 0;
  // The points of the keys whose tails are sealed but still in the log, each with its Entry::checkpoints_begun.
  // Such a value cannot be forgotten yet, as a replay would bring part of it back. The lane's alone.
  std::unordered_map<std::uint64_t, std::uint64_t> lingering;
  std::uint64_t checkpoints_begun = 0;

  // Null if there is none.
  Entry* find(std::string_view key) {
    if (index_.empty()) return nullptr;
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : &found->second->second;
  }

  void insert(const std::string& key, Entry entry) {
    memory += overhead(key) + entry.tail->memory();
    const auto place = ordered.emplace(key, std::move(entry)).first;
    index_.emplace(place->first, place);
  }

  void erase(std::string_view key) {
    const auto found = index_.find(key);
    const auto place = found->second;
    memory -= overhead(key) + place->second.tail->memory();
    index_.erase(found);
    ordered.erase(place);
  }

 private:
  static std::size_t overhead(std::string_view key) { return key.size() + 320; }

  std::unordered_map<std::string_view, Ordered::iterator, StringHash> index_;
};

}  // namespace dendro
