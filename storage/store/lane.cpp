#include "storage/store/lane.h"

#include <algorithm>
#include <cstdlib>

#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "storage/store/changes.h"

namespace dendro {
namespace {

// A lane that is over its limits tries a checkpoint again at every commit.
constexpr Duration warning_interval = std::chrono::minutes(10);

}  // namespace

Counter checkpoint_failures("dendro_checkpoint_failures_total",
                            "Checkpoints of a lane that failed, and left its journal in place");

void Lane::Pending::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  std::unique_lock lock(lane_.mutex_);
  lane_.queue_.push_back(this);
  lane_.wake(std::move(lock));
}

void Lane::request_checkpoint(CheckpointWaiter waiter) {
  std::unique_lock lock(mutex_);
  checkpoint_requests_.push_back(std::move(waiter));
  wake(std::move(lock));
}

void Lane::close_outdated_tails(std::uint64_t recoveries) {
  if (std::exchange(recoveries_, recoveries) == recoveries) return;
  const std::scoped_lock lock(tails_.mutex);
  for (auto& [key, entry] : tails_.ordered) entry.closed = true;
}

void Lane::wake(std::unique_lock<std::mutex> lock) {
  if (std::exchange(scheduled_, true)) return;
  lock.unlock();
  commons_.workers.run(Pool::write, [this] { drain(); });
}

std::pair<Lane::Pending*, bool> Lane::take() {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) return {nullptr, true};
  Pending* const next = queue_.front();
  queue_.pop_front();
  return {next, queue_.empty()};
}

bool Lane::over_limit(std::size_t times) const {
  const std::size_t lanes = commons_.lanes_with_tails;
  return tails_.memory * lanes > limits::tail_bytes * times || journal_bytes_ * lanes > limits::journal_bytes * times;
}

void Lane::drain() {
  std::shared_lock working(commons_.gate);
  {
    const std::scoped_lock lock(mutex_);
    std::ranges::move(checkpoint_requests_, std::back_inserter(checkpoint_waiters_));
    checkpoint_requests_.clear();
    const auto timed =
        std::find_if(queue_.rbegin(), queue_.rend(), [](const Pending* edit) { return edit->time_ != 0; });
    if (timed != queue_.rend()) time_ = (*timed)->time_;
  }
  const bool requested = checkpoint_wanted_ || !checkpoint_waiters_.empty();
  // A checkpoint must cover the whole journal, so it waits for an entry that a failed commit left unwritten.
  if (!checkpoint_ && unwritten_entry_.empty() && (requested || over_limit(1))) {
    checkpoint_.emplace();
    ++tails_.checkpoints_begun;
  }

  // What a failed commit left unwritten is in the tails already, so it is written first and nothing joins it.
  const bool may_journal = unwritten_entry_.empty() && !over_limit(2);
  Editor editor({.engine = commons_.engine,
                 .tails = tails_,
                 .tree = commons_.tree.get(),
                 .tally = commons_.tally.get(),
                 .catalogue = commons_.catalogue.get(),
                 .time = time_,
                 .journal = may_journal ? &unwritten_entry_ : nullptr,
                 .topology = commons_.current_topology(),
                 .budget = &commons_.budget,
                 .lane = index_,
                 .broken_promises = broken_promises_});
  close_outdated_tails(editor.basis());
  std::vector<Pending*> finished;
  bool answered_early = false;
  while (editor.bytes() < limits::commit_bytes) {
    const auto [next, is_last] = take();
    if (next == nullptr) break;
    editor.begin_edit(is_last && finished.empty() && !answered_early);
    next->status_ = next->edit_(editor);
    finished.push_back(next);
    if (!editor.end_edit()) continue;
    answered_early = true;
    resume(std::exchange(finished, {}));
  }
  const Status committed = commit(editor);
  if (answered_early && !committed) ++broken_promises_;
  for (Pending* const pending : finished) {
    if (!committed) pending->status_ = error(Errc::unknown, "{}", committed.error().message);
  }
  working.unlock();
  resume(std::move(finished));

  checkpoint_wanted_ = editor.wants_checkpoint();
  const bool checkpoint_due = checkpoint_ || checkpoint_wanted_ || !checkpoint_waiters_.empty();
  std::unique_lock lock(mutex_);
  scheduled_ = false;
  if (!queue_.empty() || !checkpoint_requests_.empty() || checkpoint_due) wake(std::move(lock));
}

Result<bool> Lane::advance_checkpoint(Editor& editor) {
  auto next = tails_.ordered.lower_bound(*checkpoint_);
  for (std::size_t sealed = 0; next != tails_.ordered.end(); ++next, ++sealed) {
    if (sealed == limits::seals_per_commit || (sealed > 0 && editor.bytes() >= 2 * limits::commit_bytes)) {
      checkpoint_ = next->first;
      return false;
    }
    const Key key = *Key::from_bytes(next->first);
    if (const Status status = editor.seal(key); !status) {
      return error(status.error().code, "cannot seal the tail of {}: {}", in_quotes(key.name()),
                   status.error().message);
    }
  }
  return true;
}

// Those who wait report a failure themselves, so it is logged here only if nobody does.
void Lane::end_checkpoint(const Status& outcome) {
  checkpoint_.reset();
  if (!outcome) checkpoint_failures.add();
  const bool warned = warned_at_ && std::abs(time_ - *warned_at_) < warning_interval.count();
  if (!outcome && checkpoint_waiters_.empty() && !warned) {
    log_warning("a checkpoint failed, so the journal stays: {}", outcome.error().message);
    warned_at_ = time_;
  }
  for (const CheckpointWaiter& waiter : std::exchange(checkpoint_waiters_, {})) waiter(outcome);
}

Status Lane::write_journal() {
  if (unwritten_entry_.empty()) return ok;
  std::size_t& bytes = segments_[tails_.checkpoints_begun];
  TRY(commons_.engine.journal().append({index_, tails_.checkpoints_begun}, unwritten_entry_.bytes()));
  bytes += unwritten_entry_.bytes().size();
  journal_bytes_ += unwritten_entry_.bytes().size();
  unwritten_entry_.clear();
  return ok;
}

Status Lane::remove_old_segments() {
  while (!segments_.empty() && segments_.begin()->first < tails_.checkpoints_begun) {
    const auto [number, bytes] = *segments_.begin();
    TRY(commons_.engine.journal().remove({index_, number}));
    journal_bytes_ -= bytes;
    segments_.erase(number);
  }
  std::erase_if(tails_.lingering, [&](const auto& key) { return key.second < tails_.checkpoints_begun; });
  return ok;
}

// A crash between the steps leaves more in the journal than is needed, and merging that again is harmless.
Status Lane::commit(Editor& editor) {
  const Result<bool> sealed = checkpoint_ ? advance_checkpoint(editor) : Result<bool>(false);
  const bool all_sealed = sealed && *sealed;
  Status committed = write_journal();
  if (committed) committed = editor.commit();
  if (committed && all_sealed) committed = remove_old_segments();

  // A checkpoint that is waited for also fails if it could not begin, because an earlier entry is still unwritten.
  const bool checkpointing = checkpoint_ || !checkpoint_waiters_.empty();
  if (!sealed) {
    end_checkpoint(sealed.error());  // The journal stays, as it is all that holds that tail.
  } else if (all_sealed || (checkpointing && !committed)) {
    end_checkpoint(committed);
  }
  return committed;
}

// Wakes each loop once.
void Lane::resume(std::vector<Pending*> finished) {
  while (!finished.empty()) {
    Loop& loop = finished.front()->loop_;
    std::vector<std::coroutine_handle<>> waiters;
    std::erase_if(finished, [&](const Pending* pending) {
      if (&pending->loop_ == &loop) waiters.push_back(pending->waiter_);
      return &pending->loop_ == &loop;
    });
    loop.post([waiters = std::move(waiters)] {
      for (const auto waiter : waiters) waiter.resume();
    });
  }
}

}  // namespace dendro
