#include "tests/sim/storm.h"

#include <algorithm>

#include "ring/placement/topology.h"
#include "storage/store/layout.h"
#include "storage/store/meta.h"
#include "tests/sim/storm_progress.h"
#include "tests/sim/storm_trials.h"

namespace dendro::sim {
namespace {

constexpr Duration storm_length = 20s;
constexpr std::size_t clients = 6;

struct NamedWorkload {
  std::string name;
  std::unique_ptr<Workload> workload;
  bool has_single_copies = false;
};

class Storm {
 public:
  explicit Storm(std::uint64_t seed)
      : cluster_(seed, 3 + mix64(seed) % 3, 8U << (seed % 2), seed % 7 == 0 ? 3 : 0, newest_level, 1 + seed % 5),
        world_(cluster_.world),
        loses_disks_(seed % 3 == 0) {
    for (Machine& machine : cluster_.machines) members_.push_back(&machine);
    cluster_.one_clock_is_wrong_at_most = !world_.one_in(3);
    if (cluster_.one_clock_is_wrong_at_most) wild_clock_ = &any_member();
    workloads_.push_back({"causal objects", causal_objects(cluster_)});
    workloads_.push_back({"overwritten objects", overwritten_objects(cluster_)});
    workloads_.push_back({"listed objects", listed_objects(cluster_)});
    workloads_.push_back({"sensor readings", sensor_readings(cluster_)});
    workloads_.push_back({"undone readings", undone_readings(cluster_)});
    workloads_.push_back({"raced removals", raced_removals(cluster_)});
    workloads_.push_back({"data types", datatypes(cluster_)});
    workloads_.push_back({"a refilled set", refilled_set(cluster_)});
    workloads_.push_back({"table records", table_records(cluster_)});
    workloads_.push_back({"table collections", table_collections(cluster_)});
    workloads_.push_back({"table aliases", table_aliases(cluster_)});
    workloads_.push_back({"undone objects", undone_objects(cluster_)});
    // Else a try that failed may have a later time than the next operation, and win when it turns up.
    if (cluster_.one_clock_is_wrong_at_most) workloads_.push_back({"undone records", undone_records(cluster_)});
    // A sloppy write may have a single copy, so it is not promised to outlive a disk or a removed node.
    if (!loses_disks_) workloads_.push_back({"sloppy objects", sloppy_objects(cluster_), true});
  }

  Task<StormReport> run() {
    const Client first(cluster_, members_.front());
    const std::function<void(BucketSettings&)> allow_mult = [](BucketSettings& bucket) {
      bucket.props.allow_mult = true;
    };
    const Status configured = co_await first.edit_bucket(siblings_bucket, allow_mult);
    INVARIANT(configured);
    if (wild_clock_ != nullptr) co_await set_expiry(first);

    end_ = world_.now() + storm_length;
    TaskGroup<bool> actors(world_.scope);
    for (std::size_t i = 0; i < clients; ++i) actors.start(client());
    actors.start(nemesis());
    actors.start(administrator());
    world_.scope.spawn(supervisor());
    while (actors.running() > 0) {
      const bool finished = co_await actors.next();
      if (!finished) violations_.emplace_back("a ring change did not finish");
    }
    StormReport report;
    for (const NamedWorkload& each : workloads_) report.workloads[each.name] = each.workload->verdict();
    co_await check_convergence();
    co_await audit();  // Before any new write can cover a loss.
    co_await check_progress();
    co_await audit();
    report.epochs = document_on(*members_.front()).epoch;
    supervised_ = false;
    const Status passed = co_await run_trial(cluster_, members_);
    if (!passed) violations_.push_back(passed.error().message);

    report.violations = violations_;
    for (const NamedWorkload& each : workloads_) {
      for (const std::string& violation : each.workload->verdict().violations)
        report.violations.push_back(fmt::format("{}, {}", each.name, violation));
    }
    report.fingerprint = world_.fingerprint();
    co_return report;
  }

  World& world() { return world_; }

 private:
  bool raging() const { return world_.now() < end_; }
  Machine& any_member() { return *members_[world_.below(members_.size())]; }

  // Long after the storm, unless a wrong clock is believed.
  static Task<> set_expiry(Client client) {
    const std::function<void(BucketSettings&)> ttl = [](BucketSettings& bucket) { bucket.props.ttl = storm_ttl; };
    for (const char* const bucket : {"plain", "datatypes", listed_bucket}) {
      const Status configured = co_await client.edit_bucket(bucket, ttl);
      INVARIANT(configured);
    }
  }

  Task<bool> client() {
    while (raging()) {
      co_await workloads_[world_.below(workloads_.size())].workload->step();
      co_await sleep(world_, world_.up_to(world_.one_in(2) ? 2ms : 200ms));
    }
    co_return true;
  }

  // Starts the members that are off, as an init system would.
  Task<> supervisor() {
    for (;;) {
      co_await sleep(world_, world_.up_to(raging() ? 1500ms : 200ms));
      if (!supervised_) co_return;
      for (Machine* const machine : members_) {
        if (machine != kept_off_ && !(machine == leaving_ && machine->farewell)) cluster_.start(*machine);
      }
    }
  }

  void calm() {
    world_.trace("calm");
    cluster_.cut.clear();
    cluster_.weather = {};
    kept_off_ = nullptr;
    for (Machine& machine : cluster_.machines) {
      machine.sync_fails = 0;
      machine.dies_in_sync = false;
      machine.disk->full = false;
      machine.sickness = {};
    }
  }

  void partition(bool one_way) {
    std::set<const Machine*> side;
    for (const Machine* const machine : members_) {
      if (world_.one_in(2)) side.insert(machine);
    }
    for (const Machine* const inside : side) {
      for (const Machine* const outside : members_) {
        if (side.contains(outside)) continue;
        cluster_.cut.emplace(inside, outside);
        if (!one_way) cluster_.cut.emplace(outside, inside);
      }
    }
  }

  // One clock is off by anything from a second to decades, or else any number by up to a day.
  void skew(Machine& victim) {
    const Duration most = wild_clock_ == nullptr ? 24h : Duration(1s) * (1U << world_.below(31));
    (wild_clock_ == nullptr ? victim : *wild_clock_).skew = world_.up_to(2 * most) - most;
  }

  void strike() {
    Machine& victim = any_member();
    const std::vector<Job> faults{
        [&] { cluster_.crash(victim, world_.one_in(2)); },
        [&] { cluster_.crash(*(kept_off_ = &victim)); },
        [&] { victim.dies_in_sync = true; },
        [&] { std::ranges::for_each(members_, [](Machine* machine) { machine->dies_in_sync = true; }); },
        [&] { victim.frozen_until = world_.now() + world_.up_to(5s); },
        [&] { skew(victim); },
        [&] { skew(victim); },
        [&] { victim.sickness = any_sickness(world_); },
        [&] { victim.sickness = any_sickness(world_); },
        [&] { victim.sync_fails = 1 + world_.below(5); },
        [&] { victim.disk->full = true; },
        [&] { partition(world_.one_in(2)); },
        [&] { cluster_.cut.emplace(&victim, &any_member()); },
        [&] {
          cluster_.weather = {10 + world_.below(200), 5 + world_.below(50), 10 + world_.below(200),
                              20 + world_.below(200)};
        },
    };
    const std::size_t fault = world_.below(faults.size());
    world_.trace("fault {} strikes {}", fault, victim.address);
    faults[fault]();
  }

  // Storms have lulls, in which ring changes and reaping get on.
  Task<bool> nemesis() {
    const Duration pace = 300ms + world_.up_to(4s);
    while (raging()) {
      co_await sleep(world_, std::min(end_ - world_.now(), world_.up_to(pace)));
      world_.one_in(3) ? calm() : strike();
    }
    calm();
    co_return true;
  }

  Machine& enlist() {
    Machine& machine = cluster_.add_machine();
    members_.push_back(&machine);
    return machine;
  }

  Task<> await_ready(const Machine& machine) {
    while (!machine.process || !machine.process->ready()) co_await sleep(world_, 100ms);
  }

  Task<> stage(Departure how, const Machine& machine, std::string replacement) {
    for (;;) {
      const Client client(cluster_, cluster_.any_ready());
      const Status staged = co_await client.stage(how, machine.address, replacement);
      world_.trace("staging the departure of {}: {}", machine.address, staged ? "done" : staged.error().message);
      // A node that looks down when it is replaced is removed, with whatever it alone holds.
      for (const Machine* const member : members_) {
        if (!member->process || !member->process->ready()) continue;
        const auto members = document_on(*member).members;
        removed_a_node_ = removed_a_node_ || std::ranges::count(members, MemberState::removing, &Member::state) > 0;
      }
      if (staged || (staged.error().code == Errc::not_found && !raging())) co_return;
      co_await sleep(world_, 300ms);
    }
  }

  Task<> lose_disk(Machine& machine, bool comes_back) {
    std::erase(members_, &machine);
    cluster_.crash(machine, world_.one_in(2));
    while (machine.process) co_await sleep(world_, 1ms);
    world_.trace("{} loses its disk", machine.address);
    machine.disk = std::make_unique<MemoryEngine>();
    if (!comes_back) co_return co_await stage(Departure::remove, machine, "");
    members_.push_back(&machine);
    co_await await_ready(machine);
  }

  static bool may_be_lost(std::string_view row) { return row.front() != layout::meta || row.substr(1) == vote_row; }

  // Some rows cannot be read while the node runs. It must find that out, and mend itself.
  Task<> spoil_sectors(Machine& machine) {
    world_.trace("{} gets bad sectors", machine.address);
    const auto is_bad = [salt = world_.random(), odds = 2 + world_.below(30)](std::string_view row) {
      return row.front() != layout::meta && hash64(row, salt) % odds == 0;
    };
    MemoryEngine& disk = *machine.disk;
    disk.unreadable = is_bad;
    const auto holds_bad_row = [&] {
      return std::ranges::any_of(*disk.rows(), [&](const auto& row) { return is_bad(row.first); });
    };
    while (disk.unreadable && (!disk.intact() || holds_bad_row())) co_await sleep(world_, 100ms);
    disk.unreadable = nullptr;
    while (disk.salvaged()) co_await sleep(world_, 100ms);
  }

  // A salvage has lost some of its rows.
  Task<> damage_disk(Machine& machine) {
    std::erase(members_, &machine);
    cluster_.crash(machine, world_.one_in(2));
    while (machine.process) co_await sleep(world_, 1ms);
    world_.trace("{} has its disk damaged", machine.address);
    machine.disk->lose([&](const std::string& row) { return may_be_lost(row) && world_.one_in(4); });
    members_.push_back(&machine);
    while (machine.disk->salvaged()) co_await sleep(world_, 100ms);
  }

  Task<> change_n_val() {
    const auto n_val = static_cast<std::uint8_t>(2 + world_.below(4));
    const std::function<void(BucketSettings&)> set = [n_val](BucketSettings& bucket) { bucket.n_val = n_val; };
    const Client client(cluster_, cluster_.any_ready());
    const Status changed = co_await client.edit_bucket(listed_bucket, set);
    world_.trace("n_val {}: {}", n_val, changed ? "done" : changed.error().message);
  }

  // Makes one change to the ring at a time, and loses at most one disk between two settled rings.
  Task<bool> administrator() {
    for (;;) {
      co_await sleep(world_, world_.up_to(12s));
      if (!raging()) co_return true;
      std::optional<std::uint32_t> partitions;
      const std::size_t choice = world_.below(loses_disks_ ? 6 : 4);
      if (choice == 0 || (choice == 1 && members_.size() > 3)) {
        if (choice == 1) {
          co_await stage(Departure::leave, *(leaving_ = &any_member()), "");
        } else if (members_.size() < 7) {
          co_await await_ready(enlist());
        }
      } else if (choice == 2) {
        leaving_ = &any_member();
        const Machine& successor = enlist();
        co_await await_ready(successor);
        co_await stage(Departure::replace, *leaving_, successor.address);
      } else if (choice == 3) {
        partitions = 8U << world_.below(3);
      }
      if (world_.one_in(3)) co_await change_n_val();
      if (loses_disks_ && leaving_ == nullptr && (choice > 3 || world_.one_in(2))) {
        const Client client(cluster_, cluster_.any_ready());
        static_cast<void>(co_await client.rebalance(partitions));  // So that the disk may go in the middle of a change.
        co_await sleep(world_, world_.up_to(500ms));
        const bool comes_back = members_.size() <= 3 || world_.one_in(2);
        auto mishap = world_.one_in(3)   ? spoil_sectors(any_member())
                      : world_.one_in(2) ? damage_disk(any_member())
                                         : lose_disk(any_member(), comes_back);
        co_await mishap;
        const bool mended = co_await settle_ring(cluster_);
        if (!mended) co_return false;
      }
      const bool settled = co_await settle_ring(cluster_, partitions);
      if (!settled) co_return false;
      std::erase(members_, std::exchange(leaving_, nullptr));
    }
  }

  // Empty if every member has the same document, all of its keys and no others, and nothing left to tidy.
  std::string find_divergence() const {
    const Topology topology(document_on(*members_.front()));
    std::map<NodeId, std::map<Key, std::uint64_t>> held;
    for (const Member& member : topology.document().members) {
      const Machine& machine = *std::ranges::find(cluster_.machines, member.address, &Machine::address);
      if (!machine.process || document_on(machine).ring != topology.document().ring)
        return member.address + " is off or behind";
      for (const auto& [row, value] : *machine.disk->rows()) {
        if (row.front() == layout::tombstones || row.front() == MemoryEngine::journal_section)
          return member.address + " keeps a " + (row.front() == MemoryEngine::journal_section ? "log" : "tombstone");
      }
      if (!derived_rows_are_right(machine)) return member.address + " has other index rows than its values give";
      held[member.id] = digests_on(machine);
    }
    const auto address = [&](NodeId node) { return topology.document().find(node)->address; };
    for (const auto& [node, digests] : held) {
      for (const auto& [key, digest] : digests) {
        if (!topology.owns(node, key)) return fmt::format("{} keeps {}/{}", address(node), key.bucket(), key.name());
        for (const NodeId owner : topology.owners(key)) {
          const auto theirs = held[owner].find(key);
          if (theirs == held[owner].end() || theirs->second != digest)
            return fmt::format("{} and {} differ on {}/{}", address(node), address(owner), key.bucket(), key.name());
        }
      }
    }
    return {};
  }

  Task<> check_convergence() {
    co_await sleep(world_, 13s);  // The last late frames arrive.
    for (const Duration deadline = world_.now() + 2min; !find_divergence().empty();) {
      if (world_.now() > deadline) co_return violations_.push_back("no convergence: " + find_divergence());
      co_await sleep(world_, 1s);
    }
    co_await sleep(world_, 1s);
    const std::uint64_t listings = cluster_.requests_sent[MessageType::list];
    co_await sleep(world_, cluster_.timing.anti_entropy + 500ms);
    if (cluster_.requests_sent[MessageType::list] != listings)
      violations_.emplace_back("equal replicas go on repairing");
  }

  Task<> audit() {
    for (const NamedWorkload& each : workloads_) {
      if (!each.has_single_copies || !removed_a_node_) co_await each.workload->audit();
    }
  }

  Task<> check_progress() {
    if (wild_clock_ == nullptr) {
      for (Machine& machine : cluster_.machines) machine.skew = {};
      co_await sleep(world_, 2 * cluster_.timing.ping_every);
    }
    for (const NamedWorkload& each : workloads_) {
      const Status progress = co_await make_progress(*each.workload);
      if (!progress) violations_.push_back(fmt::format("{}: {}", each.name, progress.error().message));
    }
  }

  std::vector<std::string> violations_;
  std::vector<NamedWorkload> workloads_;
  Cluster cluster_;
  World& world_;
  bool loses_disks_;
  bool removed_a_node_ = false;
  Duration end_{};
  std::vector<Machine*> members_;
  bool supervised_ = true;
  Machine* wild_clock_ = nullptr;
  Machine* kept_off_ = nullptr;
  Machine* leaving_ = nullptr;
};

}  // namespace

StormReport run_storm(std::uint64_t seed) {
  Storm storm(seed);
  return storm.world().finish(storm.run());
}

}  // namespace dendro::sim
