#pragma once

#include <coroutine>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "base/counters.h"
#include "base/runtime.h"
#include "storage/store/editor.h"

namespace dendro {

extern Counter checkpoint_failures;

// Runs on the lane's thread, and may read the disk.
using Edit = std::function<Status(Editor&)>;

// What all lanes of a store share.
struct LaneCommons {
  TieredEngine engine;
  Workers& workers;
  std::size_t lanes_with_tails;
  std::shared_mutex gate;  // A working lane holds it shared, so holding it alone finds the store at rest.
  std::shared_ptr<DigestTree> tree;
  std::shared_ptr<UsageTally> tally;
  std::shared_ptr<SeriesCatalogue> catalogue;  // Changed under both the gate and the mutex.
  MemoryBudget budget;
  std::mutex mutex;  // Also for the topology.
  std::shared_ptr<const Topology> topology;

  std::shared_ptr<const Topology> current_topology() {
    const std::scoped_lock lock(mutex);
    return topology;
  }
};

// The only writer of the keys that it owns. It runs the waiting edits in order, and commits them together: first one
// journal entry with what the tails took, then one batch of rows. As no other thread writes these keys, an edit can
// build on the one before without a lock, and before that is synced. This is safe because no edit is answered until the
// whole commit is synced, and if that fails, all of them are told that their outcome is unknown. Only an edit that
// promises nothing durable is answered earlier: see Editor::answer_early().
//
// A checkpoint deletes the journal without losing a change:
//   1. It begins a new segment, which takes all later entries.
//   2. It seals each tail into its value's rows, some in each commit. A change in an older segment is in a tail that
//      was there at step 1, or in the rows already.
//   3. Only once the last of those commits is synced does it remove the older segments.
class Lane {
 public:
  // Resumes with the edit's own status, once all that the edit changed or saw is synced.
  class [[nodiscard]] Pending {
   public:
    Pending(Lane& lane, Loop& loop, std::int64_t time, Edit edit)
        : lane_(lane), loop_(loop), edit_(std::move(edit)), time_(time) {}
    static bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<> waiter);
    Status await_resume() { return std::move(status_); }

   private:
    friend Lane;
    Lane& lane_;
    Loop& loop_;
    Edit edit_;
    std::int64_t time_;
    Status status_ = ok;
    std::coroutine_handle<> waiter_;
  };

  Lane(LaneCommons& commons, std::uint8_t index) : commons_(commons), index_(index) {}

  // Runs once, on the lane's thread.
  using CheckpointWaiter = std::function<void(Status)>;
  // Starts a checkpoint unless one is under way, and tells `waiter` how that has ended.
  void request_checkpoint(CheckpointWaiter waiter);
  Tails& tails() { return tails_; }
  // Closes the tails if the engine has recovered since they were opened, as a failed commit may have turned up under
  // them. For use while no edit runs.
  void close_outdated_tails(std::uint64_t recoveries);

 private:
  void wake(std::unique_lock<std::mutex> lock);
  void drain();
  // The next edit, and whether it was the last.
  std::pair<Pending*, bool> take();
  // True if the tails or the journal take more than this many times the lane's share of their limit.
  bool over_limit(std::size_t times) const;
  // Seals some tails. True if that ends the checkpoint.
  Result<bool> advance_checkpoint(Editor& editor);
  void end_checkpoint(const Status& outcome);
  Status write_journal();
  Status remove_old_segments();
  Status commit(Editor& editor);
  static void resume(std::vector<Pending*> finished);

  LaneCommons& commons_;
  const std::uint8_t index_;
  Tails tails_;

  std::mutex mutex_;  // For the three members below.
  std::deque<Pending*> queue_;
  bool scheduled_ = false;
  std::vector<CheckpointWaiter> checkpoint_requests_;

  std::int64_t time_ = 0;  // That of the last edit which gave one.
  std::uint64_t recoveries_ = 0;
  std::uint32_t broken_promises_ = 0;
  JournalEntryWriter unwritten_entry_;
  // The bytes in each of the lane's segments, by its number. Each checkpoint begins one, and ends by removing those
  // before it.
  std::map<std::uint64_t, std::size_t> segments_;
  std::size_t journal_bytes_ = 0;
  std::optional<std::string> checkpoint_;  // While one is under way: the next key to seal.
  bool checkpoint_wanted_ = false;         // By the last commit, which the journal kept from dropping a value.
  std::vector<CheckpointWaiter> checkpoint_waiters_;
  std::optional<std::int64_t> warned_at_;  // The time when a failed checkpoint was last logged.
};

}  // namespace dendro
