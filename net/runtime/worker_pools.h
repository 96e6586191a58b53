#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/runtime.h"

namespace dendro {

// Threads of our own, because libuv's four are shared with name lookups and a stalled disk would fill them.
class WorkerPools final : public Workers {
 public:
  // The last two are for each pool of short jobs, and of long ones.
  WorkerPools(std::size_t write_threads, std::size_t short_threads, std::size_t long_threads);
  WorkerPools(const WorkerPools&) = delete;
  WorkerPools& operator=(const WorkerPools&) = delete;
  ~WorkerPools() override { join(); }

  void run(Pool pool, Job job) override { run_for(nullptr, pool, std::move(job)); }
  void run_for(const void* owner, Pool pool, Job job) override;
  // Finishes the queued jobs, then ends the threads. A job that comes after its pool has ended is dropped.
  void join();

 private:
  struct Queue {
    std::mutex mutex;
    std::condition_variable filled;
    std::map<const void*, std::deque<Job>> jobs;  // By owner. Only null may have none.
    std::deque<const void*> turns;                // The owners that have some.
    bool closing = false;
  };
  void add_threads(Pool pool, std::size_t count, const char* name);
  void work(Pool pool);

  std::array<Queue, pool_count> queues_;
  std::vector<std::thread> threads_;
};

}  // namespace dendro
