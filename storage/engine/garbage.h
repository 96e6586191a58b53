#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "storage/engine/engine.h"

namespace dendro {

// An estimate of how much of the database's files is no longer in use, and where. Any thread may call.
class Garbage {
 public:
  using Places = std::map<std::string, std::uint64_t>;  // Bytes, by the start of the rows' keys.

  // For each batch that has been written.
  void note(const Batch& batch);
  std::uint64_t bytes() const { return bytes_; }
  // They account for only some of bytes().
  Places places() const;
  // For before a compaction: of all rows, and of one place.
  void forget();
  void forget(const std::string& place);

 private:
  std::atomic<std::uint64_t> bytes_ = 0;
  mutable std::mutex mutex_;
  Places places_;
};

}  // namespace dendro
