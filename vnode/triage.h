#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "ring/document/document.h"
#include "vnode/ailment.h"
#include "vnode/pulse.h"
#include "vnode/timing.h"

namespace dendro {

// Decides which members are sick, for all loops of a node. Any thread may call.
//
// Each node times its own disk and tells the others in its pulse, and they time its answers to their pings. A figure is
// too slow if it is several times that of most other members. So a load that slows all alike makes none sick, and all
// nodes come to the same view of a disk. To be sick only costs a node its turn: it is asked whenever a quorum needs it.
// A wrong diagnosis therefore breaks no promise.
class Triage {
 public:
  using Diagnoses = std::map<NodeId, Diagnosis>;  // Of the sick only.

  void hear(NodeId member, const Symptoms& symptoms, bool finds_this_node_slow);
  // What one loop's last ping took, or has been waiting for.
  void time_link(NodeId member, const Loop& loop, Duration delay);
  // For every tick of the first loop. `up` has this node too.
  void judge(const std::vector<NodeId>& up, NodeId self, const Timing& timing);

  Symptoms symptoms(NodeId member) const;
  Diagnoses diagnoses() const;

 private:
  struct Chart {
    Symptoms symptoms;
    bool finds_this_node_slow = false;
    std::map<const Loop*, Duration> links;

    Diagnosis slowness;  // The part of its diagnosis that comes and goes only after a while.
    Duration slow_for{};
    Duration well_for{};
    int relapses = 0;

    Duration delay(Ailment of) const;
    void follow(Diagnosis shown, const Timing& timing);
    Diagnosis diagnosis() const;
  };

  Diagnosis slowness_of(NodeId member, NodeId self, const Timing& timing) const;

  mutable std::mutex mutex_;
  std::map<NodeId, Chart> charts_;
  Diagnoses diagnoses_;
};

}  // namespace dendro
