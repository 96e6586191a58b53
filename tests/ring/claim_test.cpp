#include "ring/placement/claim.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "ring/placement/preference.h"

namespace dendro {
namespace {

// Nodes 1 to `count`, dealt into `zones` zones if there are any.
std::vector<Member> members(std::uint64_t count, std::uint64_t zones = 0) {
  std::vector<Member> nodes;
  for (std::uint64_t id = 1; id <= count; ++id) {
    nodes.push_back({.id = NodeId{id}, .zone = zones == 0 ? "" : std::to_string(id % zones)});
  }
  return nodes;
}

double fair_share(const Ring& ring, std::size_t nodes) {
  return static_cast<double>(ring.owners.size() * std::min<std::size_t>(nodes, 3)) / static_cast<double>(nodes);
}

void check_shares(const Ring& ring, const std::vector<Member>& nodes) {
  auto counts = replica_counts(ring);
  CHECK(counts.size() == nodes.size());
  for (const Member& node : nodes) CHECK(std::abs(counts[node.id] - fair_share(ring, nodes.size())) <= 2);
}

double least_moves(const Ring& from, const std::vector<Member>& nodes) {
  auto counts = replica_counts(from);
  double least = 0;
  for (const Member& node : nodes) least += std::max(fair_share(from, nodes.size()) - counts[node.id], 0.0);
  return least;
}

TEST_CASE("a fourth node takes exactly its share, and nothing else moves") {
  const Ring three = claim({}, members(3), 64);
  const Ring four = claim(three, members(4), 64);
  for (const auto& [node, count] : replica_counts(four)) CHECK(count == 48);
  CHECK(count_moves(three, four) == 48);
}

TEST_CASE("through random joins and leaves, shares stay fair and few copies move") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    const std::uint32_t partitions = seed % 4 == 0 ? 256 : 64;
    std::vector<Member> nodes = members(1 + random() % 8);
    Ring ring = claim({}, nodes, partitions);
    for (int step = 0; step < 8; ++step) {
      if (nodes.size() > 1 && random() % 5 < 2) {
        nodes.erase(nodes.begin() + static_cast<std::ptrdiff_t>(random() % nodes.size()));
      } else {
        for (std::uint64_t joins = 1 + random() % 2; joins > 0; --joins) nodes.push_back({.id = NodeId{random()}});
      }
      INFO("seed=", seed, " step=", step, " nodes=", nodes.size());
      const Ring next = claim(ring, nodes, partitions);
      check_shares(next, nodes);
      CHECK(count_moves(ring, next) <= 1.3 * least_moves(ring, nodes));
      CHECK(claim(next, nodes, partitions) == next);
      std::ranges::reverse(nodes);
      CHECK(claim(ring, nodes, partitions) == next);
      ring = next;
    }
  }
}

TEST_CASE("a replacement takes over the partitions of the node that it replaces") {
  for (const std::uint64_t count : {2, 3, 4, 7}) {
    std::vector<Member> nodes = members(count);
    const Ring before = claim({}, nodes, 64);
    nodes[1] = {.id = NodeId{99}, .replaces = NodeId{2}};
    Ring expected = before;
    std::ranges::replace(expected.owners, NodeId{2}, NodeId{99});
    CHECK(claim(before, nodes, 64) == expected);
    CHECK(count_moves(before, expected) == replica_counts(before).at(NodeId{2}));
  }
}

TEST_CASE("more partitions move little, fewer stay fair, and n_vals carry over") {
  const std::vector<Member> nodes = members(5);
  Ring ring = claim({}, nodes, 64);
  ring.n_vals[{"default", "logs"}] = 2;
  const Ring finer = claim(ring, nodes, 256);
  check_shares(finer, nodes);
  CHECK(count_moves(ring, finer) <= 16);
  CHECK(finer.n_vals == ring.n_vals);
  check_shares(claim(ring, nodes, 16), nodes);
}

TEST_CASE("shares are as even as zones allow") {
  for (const std::uint64_t zones : {2, 3, 4}) {
    const Ring before = claim({}, members(2 * zones, zones), 64);
    check_shares(before, members(2 * zones, zones));
    check_shares(claim(before, members(3 * zones, zones), 64), members(3 * zones, zones));
  }
  // Each of three zones holds one copy of everything, however few nodes it has.
  auto counts = replica_counts(claim({}, members(4, 3), 64));
  CHECK(counts[NodeId{2}] == 64);
  CHECK(counts[NodeId{3}] == 64);
  CHECK(counts[NodeId{1}] == 32);
  CHECK(counts[NodeId{4}] == 32);
}

TEST_CASE("with more nodes than partitions, the owners keep theirs") {
  const Ring eight = claim({}, members(8), 8);
  CHECK(std::set(eight.owners.begin(), eight.owners.end()).size() == 8);
  CHECK(claim(eight, members(12), 8) == eight);
}

TEST_CASE("a hundred nodes share the largest ring fairly") {
  const Ring before = claim({}, members(99), limits::partitions_max);
  const Ring after = claim(before, members(100), limits::partitions_max);
  check_shares(after, members(100));
  CHECK(count_moves(before, after) <= 1.3 * least_moves(before, members(100)));
}

}  // namespace
}  // namespace dendro
