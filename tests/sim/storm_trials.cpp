#include "tests/sim/storm_trials.h"

#include "coordinator/admin/tokens.h"
#include "coordinator/admin/vitals.h"
#include "coordinator/coordinator.h"
#include "storage/store/meta.h"
#include "tests/sim/requests.h"

namespace dendro::sim {
namespace {

using Members = std::vector<Machine*>;

constexpr Duration least_sickness = 400ms;
constexpr Duration prompt = 300ms;    // A request that waited for a sick node would take longer.
constexpr Duration noticed = 1700ms;  // A sick node is noticed by then, and a call to it has yet to time out.

// A request must succeed, and within `limit`.
template <class T>
Task<Status> promptly(World& world, const char* what, Duration limit, Task<Result<T>> request) {
  const Duration begun = world.now();
  const Result<T> result = co_await request;
  if (!result) co_return error(Errc::unavailable, "{} failed: {}", what, result.error().message);
  if (world.now() - begun <= limit) co_return ok;
  co_return error(Errc::unavailable, "{} took {} ms", what, (world.now() - begun) / 1ms);
}

Task<Status> change_token_at(Tokens tokens, std::string id, bool add) {
  const Token token{.hash = id};
  auto change = add ? tokens.add(id, token) : tokens.revoke(id);
  co_return co_await change;
}

Task<Status> change_token(Cluster& cluster, Machine& machine, const char* id, bool add) {
  return cluster.ask(&machine, [id, add](Node& node, std::size_t loop) {
    return change_token_at(Tokens(node.coordinator(loop)), id, add);
  });
}

Coordinator& first_loop_of(Machine& machine) { return machine.process->node().coordinator(0); }

bool honours(Machine& machine, const char* token) {
  return first_loop_of(machine).topology()->document().access.tokens.contains(token);
}

Ailment ailment_of(Machine& machine, Machine& seen_by) {
  for (const MemberHealth& member : Vitals(first_loop_of(seen_by)).health().up) {
    if (member.address == machine.address) return member.ailment;
  }
  return Ailment::none;
}

// Those of a key, in order.
Members replicas_of(Cluster& cluster, Machine& member, const Key& key) {
  const Topology topology(document_on(member));
  Members replicas;
  for (const NodeId node : topology.current().replicas(key))
    replicas.push_back(cluster.find(topology.document().find(node)->address));
  return replicas;
}

Task<> stop(Cluster& cluster, Machine& machine) {
  cluster.crash(machine);
  while (machine.process) co_await sleep(cluster.world, 1ms);
}

Task<> start(Cluster& cluster, Machine& machine) {
  cluster.start(machine);
  while (!machine.process || !machine.process->ready()) co_await sleep(cluster.world, 1ms);
}

Key day_key(const std::string& serial) { return header_key(company, {serial, "1"}, day_of(first_day)); }

// They do not compress, and so make a bulk write.
std::vector<Point> noise(World& world) {
  std::vector<Point> points(12'000);
  for (std::size_t i = 0; i < points.size(); ++i)
    points[i] = {first_day + static_cast<Nanos>(i) * nanos_per_second, static_cast<double>(world.random()) / 7};
  return points;
}

Task<Status> serve_without(Cluster& cluster, Machine& via, const Key& key) {
  World& world = cluster.world;
  const Client client(cluster, &via);
  CO_TRY(co_await promptly(world, "a put", prompt, client.put(key, "later")));
  CO_TRY(co_await promptly(world, "a get", prompt, client.get(key)));
  const SeriesFilter filter{{"S-0*"}, {}};
  CO_TRY(co_await promptly(world, "a query", prompt, client.readings(filter)));
  co_return ok;
}

Task<Status> a_sick_node_costs_no_more_than_a_dead_one(Cluster& cluster, const Members& members) {
  World& world = cluster.world;
  const Members holders = replicas_of(cluster, *members.front(), day_key("bulk"));
  Machine& sick = *holders.front();
  Machine& other = *holders.back();
  Key key = key_in("trial", "k");
  for (int name = 0; replicas_of(cluster, other, key).front() != &sick; ++name)
    key = key_in("trial", std::to_string(name));
  CO_TRY(co_await change_token(cluster, other, "revoked", true));

  sick.sickness = any_sickness(world);
  const Client client(cluster, &other);
  TaskGroup<Status> first_put(world.scope);
  first_put.start(promptly(world, "a put as the node fell sick", noticed, client.put(key, "first")));
  const Status bulk = co_await promptly(world, "a bulk write", least_sickness, client.write("bulk", noise(world)));
  CO_TRY(co_await first_put.next());
  CO_TRY(bulk);
  co_await sleep(world, noticed);

  for (Machine* const member : members) {
    if (ailment_of(sick, *member) == Ailment::none)
      co_return error(Errc::invalid, "{} sees no ailment", member->address);
    if (member != &sick || sick.sickness.link == Duration::zero())
      CO_TRY(co_await serve_without(cluster, *member, key));
  }
  CO_TRY(co_await change_token(cluster, other, "revoked", false));
  if (honours(sick, "revoked")) co_return error(Errc::invalid, "the sick node honours a revoked token");

  sick.sickness = {};
  for (const Duration deadline = world.now() + 30s; ailment_of(sick, other) != Ailment::none;) {
    if (world.now() > deadline) co_return error(Errc::invalid, "the node does not come back");
    co_await sleep(world, 100ms);
  }
  co_return ok;
}

Task<Status> a_sick_node_can_be_removed(Cluster& cluster, const Members& members) {
  Machine& sick = *members[cluster.world.below(members.size())];
  const Client client(cluster, members[&sick == members.front() ? 1 : 0]);
  sick.sickness = any_sickness(cluster.world);
  co_await sleep(cluster.world, noticed);
  CO_TRY(co_await client.stage(Departure::remove, sick.address));
  const bool settled = co_await settle_ring(cluster);
  co_return settled ? Status(ok) : error(Errc::invalid, "the ring did not settle without the sick node");
}

Task<Status> a_named_series_needs_only_its_partitions(Cluster& cluster, const Members& members) {
  const Members holders = replicas_of(cluster, *members.front(), day_key("named"));
  const Client client(cluster, holders.front());
  const std::vector<Point> points{{first_day, 1}, {first_day + 1, 2}};
  CO_TRY(co_await client.write("named", points));
  for (Machine* const member : members) {
    if (member != holders[0] && member != holders[1]) co_await stop(cluster, *member);
  }
  for (const Nanos from : {first_day, first_day + nanos_per_hour}) {
    SensorQuery query{.filter = {{"named"}, {"1"}}, .span = {from, from + nanos_per_hour}};
    CO_TRY_ASSIGN(const auto pieces, co_await client.query(std::move(query)));
    if (pieces.size() != (from == first_day ? 1U : 0U)) co_return error(Errc::invalid, "the answer is wrong");
  }
  co_return ok;
}

// A node that was away for the deletion must take it in too.
Task<Status> full_disks_take_deletions(Cluster& cluster, const Members& members) {
  const Key key = key_in("trial", "deleted");
  const Members holders = replicas_of(cluster, *members.front(), key);
  const Client client(cluster, holders.front(), {.w = Quorum::all});
  CO_TRY(co_await client.put(key, "v"));
  const std::uint64_t live = digests_on(*holders.back()).at(key);
  co_await stop(cluster, *holders.back());
  for (Machine* const member : members) member->disk->full = true;
  const Client by_majority(cluster, holders.front());
  CO_TRY(co_await by_majority.remove(key));
  co_await start(cluster, *holders.back());
  co_await sleep(cluster.world, 3 * cluster.timing.anti_entropy);
  const auto digests = digests_on(*holders.back());
  if (digests.contains(key) && digests.at(key) == live) co_return error(Errc::invalid, "a full disk missed a deletion");
  co_return ok;
}

// A change is chosen by a bare majority, and only its proposer learns so. Then a salvage takes both from that node.
Task<Status> a_salvage_loses_no_vote(Cluster& cluster, const Members& members) {
  Machine& loser = *members.front();
  const std::size_t majority = majority_of(members.size());
  const auto accepts = [&](const Machine& machine) {
    return static_cast<std::size_t>(std::ranges::find(members, &machine) - members.begin()) < majority;
  };
  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    return type == MessageType::exchange || (type == MessageType::accept && !accepts(to));
  };
  const std::string row = layout::row_in(layout::meta, document_row);
  const Document before = document_on(loser);
  const Status agreed = co_await change_token(cluster, loser, "first", true);
  co_await stop(cluster, loser);
  cluster.intercept = nullptr;
  // Another change may have come in between, and left the others behind.
  if (!agreed || document_on(loser).epoch != before.epoch + 1) co_return ok;
  loser.disk->put_back(row, std::make_shared<const std::string>(encode(before)));
  loser.disk->lose([](const std::string& lost) { return lost == layout::row_in(layout::meta, vote_row); });
  co_await start(cluster, loser);
  while (loser.disk->salvaged()) co_await sleep(cluster.world, 10ms);

  cluster.intercept = [&](const Machine& /*from*/, const Machine& to, MessageType type) {
    return type == MessageType::prepare && accepts(to) && &to != &loser && members.size() % 2 == 1;
  };
  const Status second = co_await change_token(cluster, *members.back(), "second", true);
  cluster.intercept = nullptr;
  CO_TRY(second);
  co_return honours(*members.back(), "first") ? Status(ok) : error(Errc::invalid, "an agreed change is lost");
}

// The network repeats each request to join, some seconds late.
Task<Status> a_removed_newcomer_stays_out(Cluster& cluster, const Members& members) {
  Machine& newcomer = cluster.add_machine();
  co_await start(cluster, newcomer);
  co_await stop(cluster, newcomer);
  const Client client(cluster, members.front());
  CO_TRY(co_await client.stage(Departure::remove, newcomer.address));
  co_await sleep(cluster.world, 13s);
  if (document_on(*members.front()).members.size() == members.size()) co_return ok;
  co_return error(Errc::invalid, "a late frame has staged a node that was removed");
}

Task<Status> restarts_add_no_actors(Cluster& cluster, const Members& members) {
  const Key key = key_in("trial", "rewritten");
  Machine& first = *replicas_of(cluster, *members.front(), key).front();
  const Client client(cluster, &first);
  for (std::size_t run = 0; run <= cluster.runs_named; ++run) {
    co_await stop(cluster, first);
    co_await start(cluster, first);
    CO_TRY_ASSIGN(const Object object, co_await client.put(key, "v"));
    if (object.clock.dots.size() > cluster.runs_named) co_return error(Errc::invalid, "the vector keeps growing");
    co_await sleep(cluster.world, 100ms);  // A replica that loses a hasty write does not count its actor.
  }
  co_return ok;
}

struct Trial {
  const char* name;
  Task<Status> (*run)(Cluster&, const Members&);
};

}  // namespace

Sickness any_sickness(World& world) {
  Sickness sickness{.since = world.now()};
  const Duration delay = world.one_in(2) ? Sickness::hang : least_sickness + world.up_to(1600ms);
  const std::size_t part = world.below(5);
  if (part < 2) sickness.sync = delay;
  if (part == 1 || part == 2) sickness.read = delay;
  if (part > 2) sickness.link = least_sickness / 2 + world.up_to(40ms);
  return sickness;
}

Task<Status> run_trial(Cluster& cluster, const Members& members) {
  constexpr std::array<Trial, 9> trials{{{"a sick node", a_sick_node_costs_no_more_than_a_dead_one},
                                         {"a sick node", a_sick_node_costs_no_more_than_a_dead_one},
                                         {"a sick node", a_sick_node_costs_no_more_than_a_dead_one},
                                         {"removing a sick node", a_sick_node_can_be_removed},
                                         {"a named series", a_named_series_needs_only_its_partitions},
                                         {"full disks", full_disks_take_deletions},
                                         {"a salvaged voter", a_salvage_loses_no_vote},
                                         {"a late join", a_removed_newcomer_stays_out},
                                         {"restarts", restarts_add_no_actors}}};
  const Trial trial = trials.at(cluster.world.below(trials.size()));
  cluster.world.trace("the trial of {}", trial.name);
  const Status passed = co_await trial.run(cluster, members);
  co_return passed ? passed : error(passed.error().code, "the trial of {}: {}", trial.name, passed.error().message);
}

}  // namespace dendro::sim
