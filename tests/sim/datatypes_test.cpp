#include "tests/sim/datatype_requests.h"
#include "tests/sim/scenario.h"

namespace dendro::sim {
namespace {

Operation increment(int amount) { return {{{Verb::increment, std::string(root_node), {std::to_string(amount)}}}}; }

std::string total_at(Scenario& cluster, Machine& machine, const Key& key) {
  return cluster.must(read_payloads(cluster, &machine, key))[std::string(root_node)];
}

}  // namespace

TEST_CASE("a deleted counter starts from nothing, though its first replica missed the deletion") {
  Scenario cluster;
  const Key key = key_in("counters", "k");
  const auto nodes = cluster.preference(key);
  cluster.must(operate(cluster, nodes[1], key, increment(100)));
  cluster.isolate({nodes[0]});
  cluster.must(cluster.via(*nodes[1]).remove(key));
  cluster.lose_all(MessageType::sums);
  cluster.heal();
  cluster.must(operate(cluster, nodes[1], key, increment(1)));
  CHECK(total_at(cluster, *nodes[2], key) == "t1");
}

TEST_CASE("replicas that missed an operation on a large set catch up, so that the next one has its quorum") {
  Scenario cluster;
  const Key key = key_in("sets", "k");
  const auto nodes = cluster.preference(key);
  const auto add = [](const std::string& element) {
    return Operation{{{Verb::add, std::string(root_node), {element}}}};
  };
  cluster.must(operate(cluster, nodes[0], key, add(std::string(9000, 'a'))));
  cluster.intercept = [](const Machine& /*from*/, const Machine& /*to*/, MessageType type) {
    return type == MessageType::apply || type == MessageType::sums || type == MessageType::pull;
  };
  CHECK(cluster.attempt(operate(cluster, nodes[0], key, add(std::string(9000, 'b')))).error().code == Errc::unknown);
  cluster.lose_all(MessageType::sums);
  cluster.must(operate(cluster, nodes[0], key, add("c")));
  cluster.stop(*nodes[0]);
  CHECK(cluster.must(read_payloads(cluster, nodes[1], key)).size() == 3);
}

}  // namespace dendro::sim
