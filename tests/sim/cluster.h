// Real nodes on a fake clock, network and disk.
#pragma once

#include <deque>
#include <set>

#include "coordinator/node.h"
#include "tests/sim/world.h"
#include "tests/support/memory_engine.h"
#include "vnode/frame.h"

namespace dendro::sim {

class Cluster;
class Process;

// One in how many frames meets each fate. Zero for none.
struct Weather {
  std::size_t lost = 0;
  std::size_t repeated = 0;
  std::size_t late = 0;
  std::size_t link_reset = 0;
};

// How much longer than usual things take on a machine.
struct Sickness {
  static constexpr Duration hang = std::chrono::hours(1);

  Duration sync{};
  Duration read{};
  Duration link{};  // Each way.
  Duration since{};
};

// A host with one disk, on which a node may be running.
struct Machine {
  std::string address;
  std::string zone;
  std::unique_ptr<MemoryEngine> disk = std::make_unique<MemoryEngine>();
  std::shared_ptr<Process> process;  // Null while it is off.
  Level level = newest_level;        // The latest that its release knows.
  Duration skew{};
  Sickness sickness;
  Duration frozen_until{};
  std::size_t sync_fails = 0;     // One in how many.
  bool dies_in_sync = false;      // The power fails during the next sync.
  std::optional<Error> farewell;  // Why its last process stopped by itself.
  int syncing = 0;
};

// One run of a node, from its start to its crash.
class Process final : public Workers, public std::enable_shared_from_this<Process> {
 public:
  Process(Cluster& cluster, Machine& machine, std::size_t loops);
  ~Process() override;

  void run(Pool pool, Job job) override;
  // Runs `job` then, unless the process has died. A frozen one runs it when it thaws.
  void schedule(Duration delay, Job job);
  void start(const std::string& join);
  // With `announced`, the peers' links break, as after kill -9. Otherwise they fall silent, as in a power cut.
  void die(bool announced);

  bool alive() const { return alive_; }
  bool ready() const { return alive_ && ready_; }
  Node& node() { return *node_; }
  std::size_t loops() const { return strands_.size(); }

  Scope requests;
  std::map<std::uint64_t, Job> on_death;

 private:
  class Strand;

  // Runs the job once it has waited for as long as the disk takes by then.
  void hold(Duration Sickness::*delay, Duration begun, Job job);

  Cluster& cluster_;
  Machine& machine_;
  std::vector<std::unique_ptr<Strand>> strands_;
  std::unique_ptr<Node> node_;
  bool alive_ = true;
  bool ready_ = false;
  bool announced_ = true;
};

class Cluster {
 public:
  Cluster(std::uint64_t seed, std::size_t founders, std::uint32_t partitions = 8, std::size_t zones = 0,
          Level level = newest_level, std::size_t runs_named = limits::runs_named);
  ~Cluster();

  // Starts it, joining through a node that is ready if its disk is empty. Does nothing if it runs or cannot yet.
  void start(Machine& machine);
  void crash(Machine& machine, bool announced = true);
  // Adds a machine that is off.
  Machine& add_machine();
  Machine* find(const std::string& address);
  // Null if no node is ready.
  Machine* any_ready();

  // Runs `request(node, loop)`, a Task of a Result, as a client of that machine would.
  template <class Request>
  auto ask(Machine* machine, Request request) -> decltype(request(std::declval<Node&>(), 0)) {
    using Reply = decltype(request(std::declval<Node&>(), 0).await_resume());
    if (machine == nullptr || !machine->process || !machine->process->ready()) {
      co_return error(Errc::unavailable, "connection refused");
    }
    Process& process = *machine->process;
    Inbox<Reply> inbox;
    const auto reply = [this, deliver = inbox.sender()](const Reply& result) {
      world.post([deliver, result] { deliver(result); });
    };
    const std::uint64_t id = ++next_id;
    process.on_death[id] = [reply] { reply(error(Errc::unknown, "connection reset")); };
    process.schedule({},
                     [&process, id, reply, request] { process.requests.spawn(serve(process, id, request, reply)); });
    co_return co_await inbox.next();
  }

  World world;
  Timing timing;
  Weather weather;
  const std::size_t runs_named;
  bool one_clock_is_wrong_at_most = false;  // Then the workloads let their data expire.
  std::deque<Machine> machines;
  std::set<std::pair<const Machine*, const Machine*>> cut;  // From, to.
  // Sees each request, and returns true to lose it.
  std::function<bool(const Machine& from, const Machine& to, MessageType)> intercept;
  std::map<MessageType, std::uint64_t> requests_sent;
  std::uint64_t bytes_sent = 0;
  std::uint64_t next_id = 0;

 private:
  template <class Request, class Reply>
  static Task<> serve(Process& process, std::uint64_t id, Request request, Reply reply) {
    const auto result = co_await request(process.node(), id % process.loops());
    if (process.on_death.erase(id) > 0) reply(result);
  }
  MemoryEngine::Sync sync(Machine& machine);
  void bury(Machine& machine);

  std::size_t zones_;
};

}  // namespace dendro::sim
