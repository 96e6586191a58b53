#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "storage/engine/cached_rows.h"
#include "storage/engine/disk_watch.h"

namespace dendro {

// Lets commits share a sync. Callers queue, and the one at the front writes its own batch and those behind it, in the
// order of the queue. None returns before that sync has ended, and all of a group get its outcome.
//
// After a failed write LevelDB would take further ones, and lose them at the next start. So every commit fails from
// then on, until the database has been reopened. Any thread may call.
class GroupCommit {
 public:
  GroupCommit(CachedRows& rows, DiskWatch& disk) : rows_(rows), disk_(disk) {}

  // As those of Engine.
  Status commit(const Batch& batch);
  std::uint64_t recoveries() const { return recoveries_; }

  // For a failure of the journal, which needs the same recovery as one of a commit.
  void fail(const Error& failure);
  // True from a failed write until resume(). Does not block.
  bool stopped() const { return stopped_; }
  // That write's failure, for as long.
  Status status();
  // Takes commits again, but none whose basis is from before. Requires that the database has been reopened.
  void resume();

 private:
  struct Committer {
    const Batch& batch;
    std::optional<Status> outcome;
    std::condition_variable turn;
  };

  std::vector<const Batch*> next_group() const;
  Status write(const std::vector<const Batch*>& group);
  void stop(const Error& failure);

  CachedRows& rows_;
  DiskWatch& disk_;
  std::atomic<std::uint64_t> recoveries_ = 0;
  std::atomic<bool> stopped_ = false;  // Whether failure_ is set, for those who do not hold the mutex.

  std::mutex mutex_;
  std::deque<Committer*> committers_;
  std::optional<Error> failure_;
};

}  // namespace dendro
