#pragma once

#include <sys/signalfd.h>

#include <chrono>
#include <csignal>
#include <initializer_list>

#include "base/descriptor.h"

namespace dendro {

// Holds signals back, for good, so that they can be waited for. Make it before any thread.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers) {
    sigemptyset(&set_);
    for (const int number : numbers) sigaddset(&set_, number);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
  }

  // It can be read once one has come.
  Descriptor descriptor() const { return Descriptor(signalfd(-1, &set_, SFD_CLOEXEC)); }
  int wait() const {
    int number = 0;
    sigwait(&set_, &number);
    return number;
  }
  // Negative if none came in time.
  int wait_for(std::chrono::nanoseconds time) const {
    const timespec timeout{time.count() / std::nano::den, time.count() % std::nano::den};
    return sigtimedwait(&set_, nullptr, &timeout);
  }

 private:
  sigset_t set_{};
};

}  // namespace dendro
