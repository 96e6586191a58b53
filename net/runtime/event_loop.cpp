#include "net/runtime/event_loop.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/invariant.h"
#include "base/limits_http.h"
#include "net/runtime/thread.h"

namespace dendro {
namespace {

constexpr std::chrono::milliseconds deadline_check_interval{250};
// Jobs that post jobs get this many rounds before the sockets have their turn.
constexpr int rounds_per_turn = 8;
constexpr std::size_t rush_writes = 750;  // To sockets, between two checks of the deadlines.

thread_local EventLoop* current_loop = nullptr;
thread_local std::size_t writes = 0;

template <class Handle>
EventLoop& owner(Handle* handle) {
  return *static_cast<EventLoop*>(handle->loop->data);
}

std::mt19937_64 seeded_generator() {
  std::random_device device;
  std::array<std::uint32_t, 8> entropy{};
  std::ranges::generate(entropy, std::ref(device));
  std::seed_seq seed(entropy.begin(), entropy.end());
  return std::mt19937_64(seed);
}

}  // namespace

EventLoop::EventLoop() : random_(seeded_generator()), read_buffer_(limits::unread_bytes) {
  INVARIANT(uv_loop_init(&loop_) == 0);
  loop_.data = this;
  INVARIANT(uv_async_init(&loop_, &wake_, nullptr) == 0);
  uv_idle_init(&loop_, &busy_);
  uv_timer_init(&loop_, &timer_);
  uv_prepare_init(&loop_, &before_poll_);
  uv_prepare_start(&before_poll_, [](uv_prepare_t* handle) { owner(handle).end_turn(); });
  uv_check_init(&loop_, &after_poll_);
  uv_check_start(&after_poll_, [](uv_check_t* handle) {
    const std::lock_guard lock(owner(handle).mutex_);
    owner(handle).needs_waking_ = false;
  });
  check_deadlines();
}

EventLoop::~EventLoop() {
  stop();
  posted_.clear();
  timers_.clear();
  const auto close = [](uv_handle_t* handle, void*) {
    if (uv_is_closing(handle) == 0) uv_close(handle, nullptr);
  };
  uv_walk(&loop_, close, nullptr);
  uv_run(&loop_, UV_RUN_DEFAULT);
  uv_loop_close(&loop_);
}

void EventLoop::start() {
  thread_ = std::thread([this] {
    set_up_thread("loop");
    current_loop = this;
    uv_run(&loop_, UV_RUN_DEFAULT);
  });
}

void EventLoop::stop() {
  if (!thread_.joinable()) return;
  post([this] { uv_stop(&loop_); });
  thread_.join();
}

Duration EventLoop::now() const { return std::chrono::steady_clock::now().time_since_epoch(); }

std::int64_t EventLoop::wall_clock() const {
  return Duration(std::chrono::system_clock::now().time_since_epoch()).count();
}

void EventLoop::post(Job job) {
  {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(job));
    if (!std::exchange(needs_waking_, false) || current_loop == this) return;
  }
  wake_late([this] { uv_async_send(&wake_); });
}

void EventLoop::wake_late(Job wakeup) {
  if (current_loop == nullptr) return wakeup();
  current_loop->wakeups_.push_back(std::move(wakeup));
}

void EventLoop::after(Duration delay, Job job) {
  const std::uint64_t order = ++timers_made_;
  timers_.push_back({now() + delay, order, std::move(job)});
  std::push_heap(timers_.begin(), timers_.end(), std::greater());
  if (timers_.front().order == order) arm_timer();
}

void EventLoop::at_turn_end(LoopClient& client) {
  if (!client.turn_end_hook_.is_linked()) at_turn_end_.push_back(client);
}

void EventLoop::set_deadline(LoopClient& client, Duration deadline) {
  client.deadline_ = deadline;
  if (!client.deadline_hook_.is_linked()) with_deadlines_.push_back(client);
}

void EventLoop::end_turn() {
  for (int round = 0; round < rounds_per_turn && run_posted();) ++round;

  decltype(at_turn_end_) clients;
  clients.swap(at_turn_end_);
  while (!clients.empty()) {
    LoopClient& client = clients.front();
    clients.pop_front();
    client.on_turn_end();
    if (++writes % rush_writes == 0) note_rush(2 * deadline_check_interval);
  }
  for (const Job& wakeup : wakeups_) wakeup();
  wakeups_.clear();
  choose_scheduling();

  const std::lock_guard lock(mutex_);
  needs_waking_ = posted_.empty() && at_turn_end_.empty();
  if (needs_waking_) {
    uv_idle_stop(&busy_);
  } else {
    uv_idle_start(&busy_, [](uv_idle_t*) {});  // Keeps the poll from blocking.
  }
}

bool EventLoop::run_posted() {
  {
    const std::lock_guard lock(mutex_);
    if (posted_.empty()) return false;
    running_.swap(posted_);
  }
  for (Job& job : running_) std::exchange(job, nullptr)();
  running_.clear();
  return true;
}

void EventLoop::run_timers() {
  const Duration time = now();
  while (!timers_.empty() && timers_.front().due <= time) {
    std::pop_heap(timers_.begin(), timers_.end(), std::greater());
    const Job job = std::move(timers_.back().job);
    timers_.pop_back();
    job();
  }
  if (!timers_.empty()) arm_timer();
}

// Never for zero milliseconds: libuv would run such a timer again and again, without polling.
void EventLoop::arm_timer() {
  const auto delay = std::chrono::ceil<std::chrono::milliseconds>(timers_.front().due - now());
  uv_timer_start(
      &timer_, [](uv_timer_t* handle) { owner(handle).run_timers(); }, std::max<std::int64_t>(delay.count(), 1), 0);
}

void EventLoop::check_deadlines() {
  writes = 0;
  const Duration time = now();
  decltype(with_deadlines_) clients;
  clients.swap(with_deadlines_);
  while (!clients.empty()) {
    LoopClient& client = clients.front();
    clients.pop_front();
    if (client.deadline_ <= time) {
      client.on_deadline();
    } else {
      with_deadlines_.push_back(client);
      client.on_tick();
    }
  }
  after(deadline_check_interval, [this] { check_deadlines(); });
}

}  // namespace dendro
