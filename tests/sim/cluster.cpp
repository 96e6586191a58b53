#include "tests/sim/cluster.h"

#include "base/log.h"
#include "storage/store/layout.h"

namespace dendro::sim {
namespace {

void trace_write(const World& world, const Machine& machine, const Batch& batch) {
  for (const auto& [row, value] : batch.changes) {
    if (row.front() == layout::heads) {
      const Key key = *Key::from_bytes(row.substr(1));
      world.trace("{} stores {}/{} as {:x}", machine.address, key.bucket(), key.name(),
                  value ? layout::decode_head(*value)->digest : 0);
    } else if (row == layout::row_in(layout::meta, "document")) {
      const Document document = *decode<Document>(*value, "document");
      world.trace("{} adopts epoch {}, fence {}, {} members, stage {}", machine.address, document.epoch, document.fence,
                  document.members.size(), document.change ? static_cast<int>(document.change->stage) : -1);
    }
  }
}

}  // namespace

// One loop of a process, with its links.
class Process::Strand final : public Loop, public Network {
 public:
  Strand(Process& process, std::size_t index) : process_(process), world_(process.cluster_.world), index_(index) {}

  Duration now() const override { return world_.now(); }
  std::int64_t wall_clock() const override { return world_.wall_clock() + process_.machine_.skew.count(); }
  std::uint64_t random() override { return world_.random(); }
  void after(Duration delay, Job job) override { process_.schedule(delay, std::move(job)); }
  void post(Job job) override {
    posted_.push_back(std::move(job));
    process_.schedule(world_.up_to(20us), [this] {
      const Job next = std::move(posted_.front());
      posted_.pop_front();
      next();
    });
  }

  bool send(const std::string& address, std::string_view header, std::string_view body) override {
    if (!process_.alive_) return true;
    Cluster& cluster = process_.cluster_;
    const auto link = connect(address);
    const auto server = link->server.lock();
    if (link->failing) return true;
    if (!server || !server->alive_) {
      // A host that lost its power says nothing until it is back.
      const Machine* const host = cluster.find(address);
      if (!link->silent || (host != nullptr && host->process && host->process->alive_)) fail(address, *link);
      return true;
    }
    std::string frame = std::string(header).append(body);
    const MessageType type = take_request_header(header)->type;
    ++cluster.requests_sent[type];
    if (cluster.intercept && cluster.intercept(process_.machine_, server->machine_, type)) return true;
    Strand& theirs = *server->strands_[link->server_loop];
    const Job arrive = [&theirs, link, frame] {
      theirs.incoming_[link->id] = link;
      theirs.receiver().on_request(link->id, frame);
    };
    carry(*server, link->request_arrival, frame.size(), arrive);
    // These are so rare that the weather would hardly ever repeat one.
    if (type == MessageType::join) server->schedule(world_.up_to(12s), arrive);
    if (world_.one_in(cluster.weather.link_reset)) fail(address, *link);
    return true;
  }

  void reply(LinkId id, std::string_view header, std::string_view body) override {
    const auto link = incoming_.at(id);
    const auto client = link->client.lock();
    if (!process_.alive_ || !client || !client->alive_) return;
    Strand& theirs = *client->strands_[link->client_loop];
    const std::string frame = std::string(header).append(body);
    carry(*client, link->reply_arrival, frame.size(), [&theirs, link, frame] {
      if (!link->failing) theirs.receiver().on_reply(frame);
    });
  }

  void on_peer_death(const Process& peer) {
    const auto found = outgoing_.find(peer.machine_.address);
    if (found == outgoing_.end() || found->second->server.lock().get() != &peer) return;
    found->second->silent = !peer.announced_;
    if (peer.announced_) fail(found->first, *found->second);
  }

 private:
  struct Link {
    LinkId id{};
    std::weak_ptr<Process> client;
    std::weak_ptr<Process> server;
    std::size_t client_loop = 0;
    std::size_t server_loop = 0;
    bool connected = false;
    bool failing = false;
    bool silent = false;
    Duration request_arrival{};
    Duration reply_arrival{};
  };

  FrameReceiver& receiver() { return process_.node_->receiver(index_); }

  std::shared_ptr<Link> connect(const std::string& address) {
    auto& link = outgoing_[address];
    if (link) return link;
    link = std::make_shared<Link>(Link{LinkId{++process_.cluster_.next_id}, process_.weak_from_this(), {}, index_});
    const Machine* const host = process_.cluster_.find(address);
    if (host != nullptr && host->process && host->process->alive_) {
      link->server = host->process;
      link->server_loop = world_.below(host->process->loops());
      link->connected = true;
    }
    return link;
  }

  void fail(const std::string& address, Link& link) {
    if (std::exchange(link.failing, true)) return;
    process_.schedule(world_.up_to(5ms), [this, address, connected = link.connected] {
      outgoing_.erase(address);
      receiver().on_link_lost(address, connected, "connection lost");
    });
  }

  // Frames keep their order, except in bad weather.
  void carry(Process& to, Duration& last_arrival, std::size_t bytes, const Job& arrive) {
    Cluster& cluster = process_.cluster_;
    cluster.bytes_sent += bytes;
    if (cluster.cut.contains({&process_.machine_, &to.machine_}) || world_.one_in(cluster.weather.lost)) return;
    const Duration sickness = process_.machine_.sickness.link + to.machine_.sickness.link;
    last_arrival = std::max(last_arrival, now() + sickness + 50us + world_.up_to(world_.one_in(20) ? 5ms : 300us));
    const auto lateness = [&] { return world_.up_to(world_.one_in(2) ? 100ms : 12s); };
    to.schedule(world_.one_in(cluster.weather.late) ? lateness() : last_arrival - now(), arrive);
    if (world_.one_in(cluster.weather.repeated)) to.schedule(lateness(), arrive);
  }

  Process& process_;
  World& world_;
  std::size_t index_;
  std::deque<Job> posted_;
  std::map<std::string, std::shared_ptr<Link>> outgoing_;
  std::map<LinkId, std::shared_ptr<Link>> incoming_;
};

Process::Process(Cluster& cluster, Machine& machine, std::size_t loops) : cluster_(cluster), machine_(machine) {
  for (std::size_t i = 0; i < loops; ++i) strands_.push_back(std::make_unique<Strand>(*this, i));
}

Process::~Process() = default;

void Process::schedule(Duration delay, Job job) {
  cluster_.world.after(delay, [weak = weak_from_this(), job = std::move(job)]() mutable {
    const auto self = weak.lock();
    if (!self || !self->alive_) return;
    const Duration frozen = self->machine_.frozen_until - self->cluster_.world.now();
    frozen > Duration::zero() ? self->schedule(frozen, std::move(job)) : job();
  });
}

// A sick disk holds a job up before it begins, as the simulator's one thread could not wait for long inside it.
void Process::run(Pool pool, Job job) {
  const Job when_lanes_rest = [this, pool, job = std::move(job)] {
    // A scan may wait for the lanes to rest, which on that one thread would be for ever.
    pool == Pool::scan&& machine_.syncing > 0 ? run(pool, job) : job();
  };
  const Duration delay = cluster_.world.up_to(cluster_.world.one_in(50) ? 10ms : 100us);
  const auto sickness = pool == Pool::write ? &Sickness::sync : &Sickness::read;
  if (pool == Pool::lookup || pool == Pool::bulk || machine_.sickness.*sickness == Duration::zero())
    return schedule(delay, when_lanes_rest);
  hold(sickness, cluster_.world.now(), when_lanes_rest);
}

void Process::hold(Duration Sickness::*delay, Duration begun, Job job) {
  schedule(20ms + cluster_.world.up_to(20ms), [this, delay, begun, job = std::move(job)] {
    cluster_.world.now() - begun >= machine_.sickness.*delay ? job() : hold(delay, begun, job);
  });
}

void Process::start(const std::string& join) {
  std::vector<NodeLoop> loops;
  for (const auto& strand : strands_) loops.push_back({strand.get(), strand.get()});
  const auto stop = [this](const Error& reason) {
    machine_.farewell = reason;
    cluster_.crash(machine_);
  };
  auto node = Node::open(
      {machine_.address, machine_.zone, join, stop, cluster_.timing, machine_.level, false, cluster_.runs_named},
      *machine_.disk, *this, loops);
  if (!node) return stop(node.error());
  node_ = std::move(*node);
  node_->start([this, stop](const Status& status) { status ? void(ready_ = true) : stop(status.error()); });
}

void Process::die(bool announced) {
  if (!std::exchange(alive_, false)) return;
  announced_ = announced;
  for (const auto& [id, notify] : std::exchange(on_death, {})) notify();
  for (const Machine& other : cluster_.machines) {
    if (!other.process || !other.process->alive_) continue;
    for (const auto& strand : other.process->strands_) strand->on_peer_death(*this);
  }
}

Cluster::Cluster(std::uint64_t seed, std::size_t founders, std::uint32_t partitions, std::size_t zones, Level level,
                 std::size_t its_runs_named)
    : world(seed), runs_named(its_runs_named), zones_(zones) {
  set_log_level(LogLevel::silent);
  timing.call = 2s;
  timing.pull = 5s;
  timing.request = 3s;
  timing.down_after = 1s;
  timing.stalled = 500ms;
  timing.sick_after = 500ms;
  timing.well_after = 500ms;
  timing.scrub = 5s;
  timing.anti_entropy = 2s;
  timing.checkpoint = 3s;
  timing.reap = 2s;
  std::vector<Member> members;
  for (std::size_t i = 0; i < founders; ++i) {
    Machine& machine = add_machine();
    machine.level = level;
    members.push_back({NodeId{world.random()}, machine.address, machine.zone});
  }
  Document document = *founding_document(world.random(), members, partitions);
  document.level = level;
  for (std::size_t i = 0; i < founders; ++i) INVARIANT(found_node(*machines[i].disk, members[i].id, document));
  for (Machine& machine : machines) start(machine);
  const auto serves = [](const Machine& machine) { return machine.process->ready(); };
  while (!std::ranges::all_of(machines, serves)) world.run_for(1ms);
}

Cluster::~Cluster() {
  for (Machine& machine : machines) machine.process.reset();
}

Machine& Cluster::add_machine() {
  const std::size_t index = machines.size();
  return machines.emplace_back(
      Machine{fmt::format("node{}:1", index), zones_ == 0 ? "" : fmt::format("z{}", index % zones_)});
}

Machine* Cluster::find(const std::string& address) {
  const auto found = std::ranges::find(machines, address, &Machine::address);
  return found == machines.end() ? nullptr : &*found;
}

Machine* Cluster::any_ready() {
  std::vector<Machine*> ready;
  for (Machine& machine : machines) {
    if (machine.process && machine.process->ready()) ready.push_back(&machine);
  }
  return ready.empty() ? nullptr : ready[world.below(ready.size())];
}

void Cluster::start(Machine& machine) {
  if (machine.process) return;
  const Machine* const seed = any_ready();
  world.trace("{} starts", machine.address);
  if (World::tracing)
    machine.disk->on_write = [this, &machine](const Batch& batch) { trace_write(world, machine, batch); };
  machine.disk->recover();
  if (machine.farewell && machine.farewell->code == Errc::corrupt) {
    const auto unreadable = machine.disk->unreadable;
    machine.disk->lose([&](const std::string& row) { return unreadable && unreadable(row); });
  }
  machine.disk->delays = [this, &machine] {
    const Duration so_far = world.now() - machine.sickness.since;
    return DiskCondition{std::min(machine.sickness.sync, so_far), std::min(machine.sickness.read, so_far)};
  };
  machine.frozen_until = {};
  machine.farewell.reset();
  // The node opens its disk before any peer can reach it, so those syncs take no time.
  machine.disk->on_sync = [] { return MemoryEngine::Sync::succeeds; };
  machine.disk->cache_hits = [this] { return world.one_in(2); };
  machine.process = std::make_shared<Process>(*this, machine, world.one_in(4) ? 4 : 1 + world.below(2));
  machine.process->start(seed == nullptr ? "" : seed->address);
  machine.disk->on_sync = [this, &machine] { return sync(machine); };
}

void Cluster::crash(Machine& machine, bool announced) {
  if (!machine.process || !machine.process->alive()) return;
  world.trace("{} stops{}", machine.address, machine.farewell ? ": " + machine.farewell->message : "");
  machine.process->die(announced);
  world.post([this, &machine] { bury(machine); });
}

// A dead process is destroyed only when none of its code is on the stack.
void Cluster::bury(Machine& machine) {
  if (machine.syncing > 0) return world.after(1ms, [this, &machine] { bury(machine); });
  machine.process.reset();
}

MemoryEngine::Sync Cluster::sync(Machine& machine) {
  if (!machine.process->alive()) return MemoryEngine::Sync::fails_unwritten;
  ++machine.syncing;
  world.run_for(machine.dies_in_sync || world.one_in(50) ? world.up_to(20ms) : 100us + world.up_to(500us));
  --machine.syncing;
  if (std::exchange(machine.dies_in_sync, false)) crash(machine, world.one_in(2));
  if (machine.process->alive() && !world.one_in(machine.sync_fails)) return MemoryEngine::Sync::succeeds;
  machine.process->schedule(world.up_to(300ms), [&machine] { machine.disk->recover(); });
  return world.one_in(3) ? MemoryEngine::Sync::fails_written : MemoryEngine::Sync::fails_unwritten;
}

}  // namespace dendro::sim
