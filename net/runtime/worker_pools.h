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
  WorkerPools(std::size_t write_threads, std::size_t lookup_threads, std::size_t bulk_threads);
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
  void work(Queue& queue);

  std::array<Queue, 3> queues_;
  std::vector<std::thread> threads_;
};

}  // namespace dendro
