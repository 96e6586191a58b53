// One member of a cluster, with no I/O of its own.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/runtime.h"
#include "ring/document/document.h"
#include "storage/engine/engine.h"
#include "vnode/timing.h"

namespace dendro {

class Coordinator;

// The first document of a new cluster, whose ring is balanced over `founders`. Ids and `cluster` must be random.
Result<Document> founding_document(std::uint64_t cluster, std::vector<Member> founders, std::uint32_t partitions);
// Makes an empty database that of the founder `self`. Errc::conflict if it already belongs to a node.
Status found_node(Engine& engine, NodeId self, const Document& document);

// For a stopped node whose cluster has lost its majority for good: declares the members at these addresses dead, with
// no vote. They must never run again.
Status give_up_on_majority(Engine& engine, const std::vector<std::string>& addresses);

// Lets a salvage go ahead only if the node can serve after it. See NodeOptions::accept_loss.
SalvageCheck salvage_check(bool accept_loss);

struct NodeOptions {
  std::string address;  // HOST:PORT, as other nodes reach it.
  std::string zone;
  std::string join;  // A member's address. Used only while the database belongs to no cluster.
  // Runs on the first loop when the node learns that it must stop for good: it has left, or its folder is an old copy.
  // Errc::corrupt instead asks for the node to be shut down, its database salvaged, and the node opened again.
  std::function<void(Error)> retire = [](const Error& /*reason*/) {};
  Timing timing;
  Level level = newest_level;  // The latest that the node offers. Tests lower it to play an older release.
  bool accept_loss = false;    // Serves from a salvaged database even if no other node has what it lost.
  std::size_t runs_named = limits::runs_named;  // Tests lower it.
};

struct NodeLoop {
  Loop* loop = nullptr;
  Network* network = nullptr;
};

// To shut down: stop the loops, join the workers, destroy the node, then the loops and the engine.
class Node {
 public:
  // How many threads Pool::write needs: one for each lane, and one for the node's own rows.
  static std::size_t write_threads(std::size_t loops);

  // Reads the node's identity and replays its log. Call it before the loops run.
  static Result<std::unique_ptr<Node>> open(NodeOptions options, Engine& engine, Workers& workers,
                                            const std::vector<NodeLoop>& loops);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  // Starts the background work, on the loops. `ready` runs once, on the first loop: when the node can serve, which may
  // need it to join a cluster first, or with the reason why it never will.
  void start(std::function<void(Status)> ready);

  // For use on that loop. The receiver works at once; the coordinator only after `ready`.
  FrameReceiver& receiver(std::size_t loop);
  // What Objects, Sensors, Tables and the rest are made from.
  Coordinator& coordinator(std::size_t loop);

 private:
  struct Parts;
  explicit Node(std::unique_ptr<Parts> parts);
  std::unique_ptr<Parts> parts_;
};

}  // namespace dendro
