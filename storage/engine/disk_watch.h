#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "base/descriptor.h"

namespace dendro {

// Knows whether the disk of a data folder has room for clients' data. It keeps a reserve free, for compactions and for
// the writes that make room. It also holds some *ballast*, a file without a name, so that the database can still be
// reopened once a compaction or another program has taken the last byte.
// Any thread may call.
class DiskWatch {
 public:
  // `folder` must outlast it.
  explicit DiskWatch(const Descriptor& folder);

  // It follows from the size of the disk.
  std::uint64_t reserve_bytes() const { return reserve_bytes_; }
  // With the ballast.
  std::uint64_t free_bytes() const { return unused_bytes() + ballast_bytes_; }
  // As of the last measure(). Does not block.
  bool nearly_full() const { return nearly_full_; }
  void measure();
  // Measures again each time that a small part of the reserve has been written, so that a burst cannot use it up.
  void note_written(std::size_t bytes);

  // Takes less if not as much again would stay free.
  void take_ballast();
  void drop_ballast();
  // Drops it and returns true if next to nothing else is free.
  bool drop_ballast_if_spent();
  // True if `bytes` are free, and a file can be written and synced.
  bool probe(std::uint64_t bytes) const;

  // What the journal holds. Sealing that takes room before it frees any.
  std::atomic<std::uint64_t> journal_bytes = 0;

 private:
  std::uint64_t unused_bytes() const;

  const Descriptor& folder_;
  std::uint64_t reserve_bytes_;
  std::mutex ballast_mutex_;
  Descriptor ballast_;
  std::atomic<std::uint64_t> ballast_bytes_ = 0;
  std::atomic<std::size_t> unmeasured_bytes_ = 0;
  std::atomic<bool> nearly_full_ = false;
};

}  // namespace dendro
