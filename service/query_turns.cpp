#include "service/query_turns.h"

#include <algorithm>

#include "base/counters.h"
#include "base/limits_service.h"

namespace dendro {
namespace {

constexpr std::chrono::milliseconds watch_interval{250};

Counter queued("dendro_queued_queries_total", "Queries that had to wait for their turn");
Counter refused("dendro_refused_queries_total", "Queries that were refused, as too many others ran or waited");

}  // namespace

QueryTurns::Turn::~Turn() {
  if (woken_) {
    for (Queue& queue : turns_.queues_) std::erase(queue.waiting, this);
  }
  if (!running_) return;
  std::erase(turns_.running_, this);
  turns_.hand_out();
}

Task<Status> QueryTurns::Turn::take() {
  auto queue = std::ranges::find(turns_.queues_, owner_, &Queue::owner);
  if (queue == turns_.queues_.end() && turns_.has_room(*this)) {
    turns_.start(*this);
    co_return ok;
  }
  if (queue == turns_.queues_.end()) queue = turns_.queues_.insert(queue, Queue{owner_, {}});
  if (queue->waiting.size() < limits::waiting_queries_of_token) {
    queued.add();
    queue->waiting.push_back(this);
    since_ = turns_.loop_.now();
    woken_.emplace();
    if (!turns_.watching_) turns_.watch();
    co_await woken_->next();
    woken_.reset();
    if (running_) co_return ok;
  }
  refused.add();
  co_return error(Errc::unavailable, "this node is busy with too many queries{}; send fewer at once",
                  turns_.running_for(owner_) >= share_ ? " of this caller" : "");
}

std::size_t QueryTurns::running_for(const void* owner) const {
  return std::ranges::count(running_, owner, &Turn::owner_);
}

// As many turns again are kept for owners that have none, so that a few with long exports cannot shut the rest out.
bool QueryTurns::has_room(const Turn& turn) const {
  const std::size_t own = running_for(turn.owner_);
  return own < turn.share_ && running_.size() < (own == 0 ? 2 : 1) * limits::running_queries;
}

void QueryTurns::start(Turn& turn) {
  running_.push_back(&turn);
  turn.running_ = true;
}

void QueryTurns::hand_out() {
  for (auto queue = queues_.begin(); queue != queues_.end();) {
    if (queue->waiting.empty()) {
      queue = queues_.erase(queue);
    } else if (Turn& next = *queue->waiting.front(); has_room(next)) {
      queue->waiting.pop_front();
      start(next);
      wake(next);
      queues_.splice(queues_.end(), queues_, queue);
      queue = queues_.begin();
    } else {
      ++queue;
    }
  }
}

// Gives up on those that have waited for too long, and takes the turns of clients that have stopped reading.
void QueryTurns::watch() {
  for (Queue& queue : queues_) {
    while (!queue.waiting.empty() && loop_.now() - queue.waiting.front()->since_ >= limits::query_wait) {
      wake(*queue.waiting.front());
      queue.waiting.pop_front();
    }
    std::size_t wanted = queue.waiting.size();
    const bool has_none = running_for(queue.owner) == 0;
    for (Turn* turn : running_) {
      if (wanted == 0 || (!has_none && turn->owner_ != queue.owner)) continue;
      if (turn->requester_.stalled_for() < limits::query_stall) continue;
      turn->requester_.drop("it stopped reading while other queries waited");
      --wanted;
    }
  }
  queues_.remove_if([](const Queue& queue) { return queue.waiting.empty(); });
  watching_ = !queues_.empty();
  if (watching_) loop_.after(watch_interval, [this] { watch(); });
}

}  // namespace dendro
