// Coroutines. A task runs on one loop from start to end.
//
// Two rules keep them safe. A lambda that captures must not be a coroutine. And g++ 12 destroys some temporaries twice
// inside a co_await expression, so name any braced aggregate, and any lambda that captures by value, before awaiting.
#pragma once

#include <boost/intrusive/list.hpp>

#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace dendro {

namespace task_detail {

template <class T>
struct Returns {
  std::optional<T> value;
  void return_value(T result) { value.emplace(std::move(result)); }
};

template <>
struct Returns<void> {
  static void return_void() {}
};

struct ResumeCaller : std::suspend_always {
  template <class Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) const noexcept {
    return self.promise().caller;
  }
};

}  // namespace task_detail

// Starts when awaited. Arguments passed by reference must outlive it, as they do in `co_await f(x)`.
// An exception that leaves a task ends the process.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : task_detail::Returns<T> {
    std::coroutine_handle<> caller = std::noop_coroutine();
    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    task_detail::ResumeCaller final_suspend() const noexcept { return {}; }
    void unhandled_exception() const noexcept { std::terminate(); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // Runs the task up to its first wait, so that a loop over tasks that never wait does not deepen the stack.
  bool await_ready() {
    handle_.resume();
    return handle_.done();
  }
  void await_suspend(std::coroutine_handle<> caller) { handle_.promise().caller = caller; }
  T await_resume() {
    if constexpr (!std::is_void_v<T>) return std::move(*handle_.promise().value);
  }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}
  std::coroutine_handle<promise_type> handle_;
};

// Owns tasks that nobody awaits. Destroying it destroys those still waiting, so stop the workers first.
// Used from one loop.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    while (!roots_.empty()) std::coroutine_handle<Root::promise_type>::from_promise(roots_.front()).destroy();
  }

  // Runs `task` at once, up to its first wait.
  void spawn(Task<> task) {
    const auto handle = run(std::move(task)).handle;
    roots_.push_back(handle.promise());
    handle.resume();
  }

 private:
  struct Root {
    struct promise_type : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
      Root get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
      static std::suspend_always initial_suspend() noexcept { return {}; }
      static std::suspend_never final_suspend() noexcept { return {}; }
      static void return_void() {}
      static void unhandled_exception() noexcept { std::terminate(); }
    };
    std::coroutine_handle<promise_type> handle;
  };
  static Root run(Task<> task) { co_await task; }

  boost::intrusive::list<Root::promise_type, boost::intrusive::constant_time_size<false>> roots_;
};

}  // namespace dendro
