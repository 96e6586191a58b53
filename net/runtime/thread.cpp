#include "net/runtime/thread.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <utility>

namespace dendro {
namespace {

std::atomic<Duration> rush_ends{};
thread_local int current_policy = -1;  // Stays so if the operator has chosen another kind of scheduling.

Duration coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

}  // namespace

void set_up_thread(const char* name) {
  pthread_setname_np(pthread_self(), name);
  if (sched_getscheduler(0) == SCHED_OTHER) current_policy = SCHED_OTHER;
}

void give_way() { [[maybe_unused]] const int niceness = nice(10); }

void note_rush(Duration length) { rush_ends = coarse_now() + length; }

void choose_scheduling(bool long_jobs) {
  const int policy = long_jobs || coarse_now() < rush_ends.load() ? SCHED_BATCH : SCHED_OTHER;
  const sched_param none{};
  if (current_policy >= 0 && std::exchange(current_policy, policy) != policy) sched_setscheduler(0, policy, &none);
}

}  // namespace dendro
