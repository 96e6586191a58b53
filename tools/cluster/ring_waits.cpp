#include "tools/cluster/ring_waits.h"

#include <map>

#include "tools/cli/terminal.h"

namespace dendro {

std::vector<std::string> ring_waits(const RingStatus& status) {
  std::vector<std::string> waits;
  std::map<std::string_view, std::vector<std::string_view>> absent;  // Addresses, by what the nodes are.
  bool progressing = false;
  for (const NodeStatus& node : status.nodes) {
    const auto& report = node.report;
    if (!report) {
      const bool needed = node.member.state != MemberState::removing && node.replicas + node.replicas_after > 0;
      if (needed) absent["down"].push_back(node.member.address);
      continue;
    }
    if (!report->waiting_for.empty())
      waits.push_back(printable(fmt::format("{} is waiting: {}", node.member.address, report->waiting_for)));
    if (Diagnosis{node.ailment}.keeps_waiting()) {
      absent["sick"].push_back(node.member.address);
    } else if (report->waiting_for.empty()) {
      progressing = progressing || report->epoch < status.epoch || report->transfers_done < report->transfers_total;
    }
  }
  // Those nodes hold a change up only once the others have done all that they can.
  if (!status.stage || progressing) return waits;
  for (const auto& [state, addresses] : absent) {
    waits.push_back(
        printable(fmt::format("The rebalance waits for nodes that are {}: {}", state, fmt::join(addresses, ", "))));
  }
  return waits;
}

}  // namespace dendro
