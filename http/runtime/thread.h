#pragma once

#include <pthread.h>

namespace dendro {

// Names this thread, and tells the kernel not to interrupt a running thread whenever this one is woken. With idle cores
// that changes nothing. With none, each thread finishes its batch of work, which takes far fewer switches.
inline void set_up_thread(const char* name) {
  pthread_setname_np(pthread_self(), name);
  int policy = 0;
  sched_param parameters{};
  pthread_getschedparam(pthread_self(), &policy, &parameters);
  if (policy == SCHED_OTHER) pthread_setschedparam(pthread_self(), SCHED_BATCH, &parameters);
}

}  // namespace dendro
