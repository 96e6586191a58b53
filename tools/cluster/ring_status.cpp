#include "base/level.h"
#include "formats/admin/ring_json.h"
#include "tools/cli/client_command.h"
#include "tools/cli/terminal.h"
#include "tools/cluster/ring_waits.h"

namespace dendro {
namespace {

std::string node_table(const RingStatus& status) {
  Table table({"ADDRESS", "ZONE", "STATE", "UP", "REPLICAS", "STORED"});
  for (const NodeStatus& node : status.nodes) {
    table.add({node.member.address, node.member.zone, std::string(name_of(node.member.state)),
               !node.report                    ? "no"
               : node.ailment == Ailment::none ? "yes"
                                               : "sick",
               std::to_string(node.replicas), node.report ? bytes_text(node.report->stored_bytes) : "-"});
  }
  return table.text();
}

// What an operator should know or do.
std::string notes(const RingStatus& status) {
  std::string text;
  std::size_t down = 0;
  bool staged = false;
  for (const NodeStatus& node : status.nodes) {
    down += node.replicas > 0 && !node.report ? 1 : 0;
    const std::string name = printable(node.member.address);
    if (node.ailment != Ailment::none)
      text += fmt::format("{} {}, and is passed over where the others are enough.\n", name, describe(node.ailment));
    if (std::chrono::abs(node.clock_skew) >= skew_reported)
      text += fmt::format("The clock of {} is {}.\n", name, describe_skew(node.clock_skew));
    staged = staged || node.member.state != MemberState::active;
  }
  for (const std::string& wait : ring_waits(status)) text += wait + "\n";
  if (status.stage) text += fmt::format("A rebalance is under way ({}).\n", name_of(*status.stage));
  if (staged && !status.stage) text += "Changes are staged: `dendro ring rebalance` applies them.\n";
  if (status.level < newest_level) {
    text += fmt::format("The cluster is at format level {}, and rises to {} once every node is up and upgraded.\n",
                        status.level, newest_level);
  }
  const std::size_t tolerated = failures_tolerated(status);
  if (tolerated == 0) text += "This cluster tolerates no failure: that takes three nodes that hold data.\n";
  if (down > tolerated) text += "Too many nodes are down: some or all keys cannot be read or written.\n";
  if (down > 0 && down == tolerated) text += "A node is down, so the cluster tolerates no further failure.\n";
  return text;
}

class ShowStatus final : public ClientCommand {
  Options own_options() override { return {}; }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string reply, client.fetch({.target = "/ring/status"}));
    TRY_ASSIGN(const RingStatus status, parse_ring_status(reply));
    TRY(print(json() ? reply
                     : fmt::format("Epoch {}, {} partitions\n{}{}", status.epoch, status.partitions, node_table(status),
                                   notes(status))));
    return Exit::done;
  }
};

}  // namespace

std::unique_ptr<Command> ring_status_command() { return std::make_unique<ShowStatus>(); }

}  // namespace dendro
