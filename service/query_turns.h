#pragma once

#include <deque>
#include <list>
#include <vector>

#include "base/await.h"
#include "service/requester.h"

namespace dendro {

// Bounds the queries that run on one loop, in all and for each owner. The others wait, and their owners take turns.
// Destroy it after the loop has stopped and its turns are gone.
class QueryTurns {
 public:
  // One request's place. It is given up when this is destroyed.
  class Turn {
   public:
    // `share` is how many the owner may run at once.
    Turn(QueryTurns& turns, const void* owner, std::size_t share, Requester& requester)
        : turns_(turns), owner_(owner), share_(share), requester_(requester) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // Errc::unavailable if too many wait already, or if it has waited for too long.
    Task<Status> take();

   private:
    friend class QueryTurns;
    QueryTurns& turns_;
    const void* owner_;
    std::size_t share_;
    Requester& requester_;
    Duration since_{};
    bool running_ = false;
    std::optional<Signal> woken_;  // Set while it waits.
  };

  explicit QueryTurns(Loop& loop) : loop_(loop) {}

 private:
  struct Queue {
    const void* owner;
    std::deque<Turn*> waiting;
  };

  std::size_t running_for(const void* owner) const;
  bool has_room(const Turn& turn) const;
  void start(Turn& turn);
  void wake(Turn& turn) { loop_.post(turn.woken_->sender()); }
  void hand_out();
  void watch();

  Loop& loop_;
  std::vector<Turn*> running_;
  std::list<Queue> queues_;  // In the order of their next turns.
  bool watching_ = false;
};

}  // namespace dendro
