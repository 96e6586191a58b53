#include "tools/cluster/ring_waits.h"

#include "tools/cli/terminal.h"

namespace dendro {

std::vector<std::string> ring_waits(const RingStatus& status) {
  std::vector<std::string> waits;
  std::string down;
  std::string sick;
  bool progressing = false;
  for (const NodeStatus& node : status.nodes) {
    const auto& report = node.report;
    if (!report) {
      const bool needed = node.member.state != MemberState::removing && node.replicas + node.replicas_after > 0;
      if (needed) down += (down.empty() ? "" : ", ") + node.member.address;
    } else if (Diagnosis{node.ailment}.keeps_waiting()) {
      sick += (sick.empty() ? "" : ", ") + node.member.address;
    } else if (!report->waiting_for.empty()) {
      waits.push_back(printable(fmt::format("{} is waiting: {}", node.member.address, report->waiting_for)));
    } else {
      progressing = progressing || report->epoch < status.epoch || report->transfers_done < report->transfers_total;
    }
  }
  // Nodes that are down hold a change up only once the others have done all that they can.
  if (status.stage && !progressing && !down.empty()) {
    waits.push_back(printable(fmt::format("The rebalance waits for nodes that are down: {}", down)));
  }
  if (status.stage && !progressing && !sick.empty())
    waits.push_back(printable(fmt::format("The rebalance waits for nodes that are sick: {}", sick)));
  return waits;
}

}  // namespace dendro
