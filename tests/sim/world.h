// The simulator's one clock, one queue of events and one source of chance.
#pragma once

#include <fmt/core.h>

#include <map>

#include "base/await.h"
#include "base/hash.h"

namespace dendro::sim {

using namespace std::chrono_literals;

// It is also the loop on which clients and faults run.
class World final : public Loop {
 public:
  explicit World(std::uint64_t seed) : state_(mix64(seed)) {}

  Duration now() const override { return now_; }
  std::int64_t wall_clock() const override { return (1'700'000'000s + now_).count(); }
  std::uint64_t random() override { return mix64(state_ += 0x9e3779b97f4a7c15U); }
  void post(Job job) override { after({}, std::move(job)); }
  void after(Duration delay, Job job) override { events_.emplace(now_ + delay, std::move(job)); }

  std::size_t below(std::size_t bound) { return random() % bound; }
  bool one_in(std::size_t odds) { return odds != 0 && below(odds) == 0; }
  Duration up_to(Duration most) { return Duration(below(static_cast<std::size_t>(most.count()) + 1)); }

  // May be called from inside an event, which is how a thread waits for the disk while the world goes on.
  void run_for(Duration span) {
    const Duration end = now_ + span;
    while (!events_.empty() && events_.begin()->first <= end) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      ++steps_;
      event.mapped()();
    }
    now_ = std::max(now_, end);
  }

  // Runs `task` to its end, which must come within an hour.
  template <class T>
  T finish(Task<T> task) {
    std::optional<T> result;
    scope.spawn(keep_result(std::move(task), result));
    for (const Duration deadline = now_ + 1h; !result; run_for(1ms)) INVARIANT(now_ < deadline);
    return std::move(*result);
  }

  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (tracing)
      fmt::print("{:9.4f} {}\n", std::chrono::duration<double>(now_).count(),
                 fmt::format(format, std::forward<Args>(args)...));
  }
  static inline bool tracing = false;

  // Differs between two runs that differed in any way.
  std::uint64_t fingerprint() const { return mix64(state_ + mix64(steps_)); }

  Scope scope;

 private:
  template <class T>
  static Task<> keep_result(Task<T> task, std::optional<T>& result) {
    result.emplace(co_await task);
  }

  std::uint64_t state_;
  Duration now_{};
  std::uint64_t steps_ = 0;
  std::multimap<Duration, Job> events_;
};

}  // namespace dendro::sim
