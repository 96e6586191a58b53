#include "net/runtime/worker_pools.h"

#include "net/runtime/event_loop.h"
#include "net/runtime/thread.h"

namespace dendro {

namespace {

bool has_long_jobs(Pool pool) { return pool == Pool::scan || pool == Pool::bulk; }

}  // namespace

WorkerPools::WorkerPools(std::size_t write_threads, std::size_t short_threads, std::size_t long_threads) {
  add_threads(Pool::write, write_threads, "write");
  add_threads(Pool::read, short_threads, "read");
  add_threads(Pool::scan, long_threads, "scan");
  add_threads(Pool::lookup, short_threads, "lookup");
  add_threads(Pool::bulk, long_threads, "bulk");
}

void WorkerPools::run_for(const void* owner, Pool pool, Job job) {
  Queue& queue = queues_[static_cast<std::size_t>(pool)];
  {
    const std::lock_guard lock(queue.mutex);
    std::deque<Job>& jobs = queue.jobs[owner];
    if (jobs.empty()) queue.turns.push_back(owner);
    jobs.push_back(std::move(job));
  }
  if (has_long_jobs(pool)) return queue.filled.notify_one();  // It can run beside the rest of the turn.
  EventLoop::wake_late([&queue] { queue.filled.notify_one(); });
}

void WorkerPools::join() {
  for (Queue& queue : queues_) {
    const std::lock_guard lock(queue.mutex);
    queue.closing = true;
    queue.filled.notify_all();
  }
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
  for (Queue& queue : queues_) {
    queue.turns.clear();
    queue.jobs.clear();
  }
}

void WorkerPools::add_threads(Pool pool, std::size_t count, const char* name) {
  for (; count > 0; --count) {
    threads_.emplace_back([this, pool, name] {
      set_up_thread(name);
      work(pool);
    });
  }
}

void WorkerPools::work(Pool pool) {
  Queue& queue = queues_[static_cast<std::size_t>(pool)];
  while (true) {
    choose_scheduling(has_long_jobs(pool));
    std::unique_lock lock(queue.mutex);
    queue.filled.wait(lock, [&] { return queue.closing || !queue.turns.empty(); });
    if (queue.turns.empty()) return;
    const void* const owner = queue.turns.front();
    queue.turns.pop_front();
    std::deque<Job>& jobs = queue.jobs[owner];
    const Job job = std::move(jobs.front());
    jobs.pop_front();
    if (!jobs.empty()) {
      queue.turns.push_back(owner);
    } else if (owner != nullptr) {
      queue.jobs.erase(owner);
    }
    lock.unlock();
    job();
  }
}

}  // namespace dendro
