// All that protocol code knows of the outside world. http/ implements it on libuv and threads, tests/sim on one seed.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace dendro {

using Duration = std::chrono::nanoseconds;
using Job = std::function<void()>;

// An event loop. Only post() may be called from another thread.
class Loop {
 public:
  virtual ~Loop() = default;
  // Monotonic, from an origin that all loops of a node share. May stand still within one turn of the loop.
  virtual Duration now() const = 0;
  // Nanoseconds since 1970, by this machine alone, which may be wrong. Results must follow Shard::time() instead.
  virtual std::int64_t wall_clock() const = 0;
  // Seeded afresh in each process, with enough entropy to name things uniquely.
  virtual std::uint64_t random() = 0;
  // Runs `job` on the loop, never inside this call, in the order of posting.
  virtual void post(Job job) = 0;
  virtual void after(Duration delay, Job job) = 0;
};

// Separate, so that a long job delays neither a commit nor a point read. Only the first three may touch the data
// folder, so a node whose disk hangs can still coordinate requests and tell how it is.
enum class Pool : std::uint8_t {
  write,   // Merges and commits.
  read,    // Short reads of the store.
  scan,    // Long ones.
  lookup,  // Short waits for the system: names, time zones, the process's own figures.
  bulk     // Parsing, packing and printing.
};
inline constexpr std::size_t pool_count = 5;

// Threads on which a job may block or compute. Callable from any thread. Callers bound what they queue.
class Workers {
 public:
  virtual ~Workers() = default;
  virtual void run(Pool pool, Job job) = 0;
  // The same. Where jobs wait in a queue, their owners take turns, so that one with many delays the others by little.
  virtual void run_for(const void* /*owner*/, Pool pool, Job job) { run(pool, std::move(job)); }
};

// Names an incoming link, within one loop. Never reused.
enum class LinkId : std::uint64_t {};

// One loop's links to other nodes. A frame arrives whole or not at all. No call here calls back before it returns.
class Network {
 public:
  virtual ~Network() = default;
  // Queues the frame `header` + `body` for the node at `address`, connecting if need be. False if that link already
  // holds limits::link_queue_bytes, and the frame was dropped.
  virtual bool send(const std::string& address, std::string_view header, std::string_view body) = 0;
  // Queues a frame on the link that a request came by. Dropped if the link has closed.
  virtual void reply(LinkId link, std::string_view header, std::string_view body) = 0;
};

// What a Network delivers to, on its loop. The views last for the call only.
class FrameReceiver {
 public:
  virtual ~FrameReceiver() = default;
  virtual void on_request(LinkId link, std::string_view frame) = 0;
  virtual void on_reply(std::string_view frame) = 0;
  // The outgoing link to `address` is gone with all that it held. `connected` is false if it never opened, so that
  // none of its frames can have arrived.
  virtual void on_link_lost(const std::string& address, bool connected, std::string_view reason) = 0;
};

}  // namespace dendro
