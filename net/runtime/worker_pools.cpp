#include "net/runtime/worker_pools.h"

#include "net/runtime/event_loop.h"
#include "net/runtime/thread.h"

namespace dendro {

WorkerPools::WorkerPools(std::size_t write_threads, std::size_t lookup_threads, std::size_t bulk_threads) {
  add_threads(Pool::write, write_threads, "write");
  add_threads(Pool::lookup, lookup_threads, "lookup");
  add_threads(Pool::bulk, bulk_threads, "bulk");
}

void WorkerPools::run_for(const void* owner, Pool pool, Job job) {
  Queue& queue = queues_[static_cast<std::size_t>(pool)];
  {
    const std::lock_guard lock(queue.mutex);
    std::deque<Job>& jobs = queue.jobs[owner];
    if (jobs.empty()) queue.turns.push_back(owner);
    jobs.push_back(std::move(job));
  }
  if (pool == Pool::bulk) return queue.filled.notify_one();  // It is long, and can run beside the rest of the turn.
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
      work(queues_[static_cast<std::size_t>(pool)]);
    });
  }
}

void WorkerPools::work(Queue& queue) {
  while (true) {
    choose_scheduling(&queue == &queues_[static_cast<std::size_t>(Pool::bulk)]);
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
