// The things that a task can wait for.
#pragma once

#include <boost/container/small_vector.hpp>

#include <coroutine>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "base/invariant.h"
#include "base/runtime.h"
#include "base/task.h"

namespace dendro {

// Turns callbacks into values that one task awaits, in the order of their arrival. Used from one loop.
template <class T>
class Inbox {
  struct State {
    boost::container::small_vector<T, 3> items;
    std::size_t taken = 0;
    std::coroutine_handle<> waiter;
  };

 public:
  // Resumes the waiting task inside the call. May outlive the inbox, and then does nothing of note.
  class Sender {
   public:
    explicit Sender(std::shared_ptr<State> state) : state_(std::move(state)) {}
    void operator()(T item = {}) const {
      state_->items.push_back(std::move(item));
      if (const auto waiter = std::exchange(state_->waiter, nullptr)) waiter.resume();
    }

   private:
    std::shared_ptr<State> state_;
  };

  struct Next {
    State& state;
    bool await_ready() const { return state.taken < state.items.size(); }
    void await_suspend(std::coroutine_handle<> waiter) { state.waiter = waiter; }
    T await_resume() {
      T item = std::move(state.items[state.taken++]);
      if (!await_ready()) {
        state.items.clear();
        state.taken = 0;
      }
      return item;
    }
  };

  Inbox() = default;
  Inbox(Inbox&&) noexcept = default;
  Inbox& operator=(Inbox&&) = delete;
  ~Inbox() {
    if (state_) state_->waiter = nullptr;
  }

  Sender sender() const { return Sender(state_); }
  Next next() { return Next{*state_}; }
  bool ready() const { return state_->taken < state_->items.size(); }

 private:
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

using Signal = Inbox<std::monostate>;

inline Task<> sleep(Loop& loop, Duration delay) {
  Signal timer;
  loop.after(delay, timer.sender());
  co_await timer.next();
}

// Lets one task at a time through, in the order of arrival. Used from one loop.
class Turnstile {
 public:
  explicit Turnstile(Loop& loop) : loop_(loop) {}

  template <class T>
  Task<T> run(Task<T> task) {
    if (std::exchange(busy_, true)) {
      Signal turn;
      waiting_.push_back(turn.sender());
      co_await turn.next();
    }
    T result = co_await task;
    busy_ = !waiting_.empty();
    if (busy_) {
      loop_.post(waiting_.front());
      waiting_.pop_front();
    }
    co_return result;
  }

 private:
  Loop& loop_;
  bool busy_ = false;
  std::deque<Signal::Sender> waiting_;
};

// Runs `task`, which has not started, on the loop `away` in a scope of that loop, and returns its result on `home`.
template <class T>
Task<T> run_on(Loop& home, Loop& away, Scope& scope, Task<T> task) {
  struct Errand {
    static Task<> run(Task<T>& task, std::optional<T>& result, Loop& home, Signal::Sender finished) {
      result.emplace(co_await task);
      home.post(finished);
    }
  };
  std::optional<T> result;
  Signal finished;
  away.post([&, signal = finished.sender()] { scope.spawn(Errand::run(task, result, home, signal)); });
  co_await finished.next();
  co_return std::move(*result);
}

// Runs `work` on a worker and returns its result, which must not be void. `work` may refer to the caller's variables.
template <class Work>
auto offload(Loop& loop, Workers& workers, Pool pool, Work work) -> Task<decltype(work())> {
  std::optional<decltype(work())> result;
  Signal finished;
  workers.run(pool, [&, signal = finished.sender()] {
    result.emplace(work());
    loop.post(signal);
  });
  co_await finished.next();
  co_return std::move(*result);
}

// Runs tasks side by side in `scope`, and hands over their results as they finish. The tasks run to their end even if
// the group is gone, so await them all before anything that they refer to goes away.
template <class T>
class TaskGroup {
 public:
  explicit TaskGroup(Scope& scope) : scope_(scope) {}
  void start(Task<T> task) {
    ++running_;
    scope_.spawn(deliver(std::move(task), results_.sender()));
  }
  std::size_t running() const { return running_; }
  auto next() {
    INVARIANT(running_ > 0);
    --running_;
    return results_.next();
  }

 private:
  static Task<> deliver(Task<T> task, typename Inbox<T>::Sender send) { send(co_await task); }

  Scope& scope_;
  std::size_t running_ = 0;
  Inbox<T> results_;
};

}  // namespace dendro
