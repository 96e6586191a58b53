#include "storage/engine/group_commit.h"

#include <spdlog/spdlog.h>

#include "base/limits.h"

namespace dendro {
namespace {

constexpr std::size_t group_bytes = 8 * limits::mib;  // A group of batches takes no more once it has this much.

}  // namespace

Status GroupCommit::commit(const Batch& batch) {
  Committer self{batch};
  std::unique_lock lock(mutex_);
  if (batch.basis && batch.basis != recoveries_) return error(Errc::storage, "the database has just been reopened");
  committers_.push_back(&self);
  self.turn.wait(lock, [&] { return self.outcome || committers_.front() == &self; });
  if (self.outcome) return std::move(*self.outcome);

  const std::vector<const Batch*> group = next_group();
  Status outcome = failure_ ? Status(*failure_) : ok;
  if (outcome) {
    lock.unlock();  // Others queue meanwhile, and make up the next group.
    outcome = write(group);
    lock.lock();
    if (!outcome) stop(outcome.error());
  }
  for (std::size_t left = group.size(); left > 0; --left) {
    committers_.front()->outcome = outcome;
    committers_.front()->turn.notify_one();
    committers_.pop_front();
  }
  if (!committers_.empty()) committers_.front()->turn.notify_one();
  return outcome;
}

std::vector<const Batch*> GroupCommit::next_group() const {
  std::vector<const Batch*> group;
  std::size_t bytes = 0;
  for (const Committer* committer : committers_) {
    if (bytes >= group_bytes) break;
    group.push_back(&committer->batch);
    for (const auto& [key, value] : committer->batch.changes) bytes += key.size() + (value ? value->size() : 0);
  }
  return group;
}

Status GroupCommit::write(const std::vector<const Batch*>& group) {
  TRY_ASSIGN(const std::size_t bytes, rows_.write(group));
  disk_.note_written(bytes);
  return ok;
}

void GroupCommit::stop(const Error& failure) {
  spdlog::error("{}; no more is written until it has been reopened", failure.message);
  failure_ = failure;
  stopped_ = true;
}

void GroupCommit::fail(const Error& failure) {
  const std::lock_guard lock(mutex_);
  if (!failure_) stop(failure);
}

Status GroupCommit::status() {
  if (!stopped_) return ok;
  const std::lock_guard lock(mutex_);
  return failure_ ? Status(*failure_) : ok;
}

void GroupCommit::resume() {
  const std::lock_guard lock(mutex_);
  ++recoveries_;
  failure_.reset();
  stopped_ = false;
}

}  // namespace dendro
