#pragma once

#include <uv.h>
#include <boost/intrusive/list.hpp>

#include <memory>
#include <mutex>
#include <random>
#include <span>
#include <thread>
#include <vector>

#include "base/runtime.h"

namespace dendro {

// Something on a loop that acts at the end of a turn, or gives up waiting at a deadline.
class LoopClient {
 public:
  virtual ~LoopClient() = default;

 protected:
  virtual void on_turn_end() = 0;
  virtual void on_deadline() = 0;
  // Called a few times a second until the deadline.
  virtual void on_tick() = 0;

 private:
  friend class EventLoop;
  using Hook = boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
  Hook turn_end_hook_;
  Hook deadline_hook_;
  Duration deadline_{};
};

// A libuv loop on a thread of its own. Before start() and after stop(), it belongs to the thread that owns it.
class EventLoop final : public Loop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  // Requires that all who opened handles on it have closed them. Jobs that have not run are dropped.
  ~EventLoop() override;

  void start();
  // Returns once the thread has ended.
  void stop();

  Duration now() const override;
  std::int64_t wall_clock() const override;
  std::uint64_t random() override { return random_(); }
  void post(Job job) override;
  void after(Duration delay, Job job) override;

  // Runs `wakeup` at the end of the turn if this thread is a loop's, and else at once. A thread that is woken late
  // finds all of the turn's work waiting, so it needs one switch, and one sync, for it all.
  static void wake_late(Job wakeup);

  uv_loop_t* handle() { return &loop_; }
  // Shared by all sockets, so that an idle one holds no buffer.
  std::span<char> read_buffer() { return read_buffer_; }
  // Calls on_turn_end() once, after the jobs of this turn and before the loop waits again.
  void at_turn_end(LoopClient& client);
  // Replaces the client's deadline. Coarse, and much cheaper than a timer.
  void set_deadline(LoopClient& client, Duration deadline);

 private:
  struct Timer {
    Duration due;
    std::uint64_t order;
    Job job;
    bool operator>(const Timer& other) const { return std::tie(due, order) > std::tie(other.due, other.order); }
  };
  template <LoopClient::Hook LoopClient::*Member>
  using ClientList =
      boost::intrusive::list<LoopClient, boost::intrusive::member_hook<LoopClient, LoopClient::Hook, Member>,
                             boost::intrusive::constant_time_size<false>>;

  void end_turn();
  bool run_posted();
  void run_timers();
  void arm_timer();
  void check_deadlines();

  uv_loop_t loop_{};
  uv_async_t wake_{};
  uv_prepare_t before_poll_{};
  uv_check_t after_poll_{};
  uv_idle_t busy_{};
  uv_timer_t timer_{};
  std::mt19937_64 random_;
  std::vector<char> read_buffer_;
  std::vector<Timer> timers_;  // A heap.
  std::uint64_t timers_made_ = 0;
  ClientList<&LoopClient::turn_end_hook_> at_turn_end_;
  ClientList<&LoopClient::deadline_hook_> with_deadlines_;
  std::vector<Job> running_;
  std::vector<Job> wakeups_;

  std::mutex mutex_;
  std::vector<Job> posted_;
  bool needs_waking_ = false;

  std::thread thread_;
};

}  // namespace dendro
