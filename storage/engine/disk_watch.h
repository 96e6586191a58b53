#pragma once

#include <atomic>
#include <cstddef>

#include "base/descriptor.h"

namespace dendro {

// Knows whether the disk of a data folder has room for clients' data. It keeps a reserve free, for compactions and for
// the writes that make room. Any thread may call, but only one at a time may note_written().
class DiskWatch {
 public:
  // `folder` must outlast it.
  explicit DiskWatch(const Descriptor& folder) : folder_(folder) {}

  // As of the last measure(). Does not block.
  bool nearly_full() const { return nearly_full_; }
  void measure();
  // Measures again each time that a small part of the reserve has been written, so that a burst cannot use it up.
  void note_written(std::size_t bytes);
  // Writes and syncs a file, and removes it. True if that worked.
  bool probe() const;

 private:
  const Descriptor& folder_;
  std::size_t unmeasured_bytes_ = 0;
  std::atomic<bool> nearly_full_ = false;
};

}  // namespace dendro
