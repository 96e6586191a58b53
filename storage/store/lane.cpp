#include "storage/store/lane.h"

#include <algorithm>

#include "base/limits.h"
#include "storage/store/changes.h"

namespace dendro {

void Lane::Pending::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  wall_clock_ = loop_.wall_clock();
  std::unique_lock lock(lane_.mutex_);
  lane_.queue_.push_back(this);
  lane_.wake(std::move(lock));
}

void Lane::request_checkpoint() {
  std::unique_lock lock(mutex_);
  checkpoint_requested_ = true;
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

Lane::Pending* Lane::take() {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) return nullptr;
  Pending* const next = queue_.front();
  queue_.pop_front();
  return next;
}

bool Lane::over_limit(std::size_t times) const {
  const std::size_t lanes = commons_.lanes_with_tails;
  return tails_.memory * lanes > limits::tail_bytes * times || journal_bytes_ * lanes > limits::journal_bytes * times;
}

void Lane::drain() {
  std::shared_lock working(commons_.gate);
  bool requested = false;
  {
    const std::scoped_lock lock(mutex_);
    requested = std::exchange(checkpoint_requested_, false);
    if (!queue_.empty()) wall_clock_ = queue_.back()->wall_clock_;
  }
  // A checkpoint must cover the whole journal, so it waits for an entry that a failed commit left unwritten.
  if (!checkpoint_ && unwritten_entry_.empty() && (requested || over_limit(1))) {
    checkpoint_.emplace();
    ++tails_.checkpoints_begun;
  }

  // What a failed commit left unwritten is in the tails already, so it is written first and nothing joins it.
  const bool may_journal = unwritten_entry_.empty() && !over_limit(2);
  Editor editor({commons_.engine, tails_, commons_.tree.get(), commons_.boot, wall_clock_,
                 may_journal ? &unwritten_entry_ : nullptr, commons_.current_topology(), &commons_.budget, index_});
  close_outdated_tails(editor.basis());
  std::vector<Pending*> finished;
  while (editor.bytes() < limits::commit_bytes) {
    Pending* const next = take();
    if (next == nullptr) break;
    next->status_ = next->edit_(editor);
    finished.push_back(next);
  }
  const Status committed = commit(editor);
  for (Pending* const pending : finished) {
    if (!committed) pending->status_ = error(Errc::unknown, "{}", committed.error().message);
  }
  working.unlock();
  resume(std::move(finished));

  std::unique_lock lock(mutex_);
  scheduled_ = false;
  checkpoint_requested_ = checkpoint_requested_ || editor.wants_checkpoint();
  if (!queue_.empty() || checkpoint_requested_ || checkpoint_) wake(std::move(lock));
}

bool Lane::advance_checkpoint(Editor& editor) {
  auto next = tails_.ordered.lower_bound(*checkpoint_);
  for (std::size_t sealed = 0; next != tails_.ordered.end(); ++next, ++sealed) {
    if (sealed == limits::seals_per_commit || (sealed > 0 && editor.bytes() >= 2 * limits::commit_bytes)) {
      checkpoint_ = next->first;
      return false;
    }
    if (!editor.seal(*Key::from_bytes(next->first))) {
      checkpoint_.reset();  // The journal stays, as it is all that holds this tail.
      return false;
    }
  }
  return true;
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
  const bool checkpoint_ends = checkpoint_ && advance_checkpoint(editor);
  Status committed = write_journal();
  if (committed) committed = editor.commit();
  if (committed && checkpoint_ends) committed = remove_old_segments();
  if (!committed || checkpoint_ends) checkpoint_.reset();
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
