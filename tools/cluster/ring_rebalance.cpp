#include <algorithm>
#include <thread>

#include "formats/admin/ring_json.h"
#include "formats/url.h"
#include "tools/cli/client_command.h"
#include "tools/cli/terminal.h"
#include "tools/cluster/ring_waits.h"

namespace dendro {
namespace {

using namespace std::chrono_literals;

std::string plan_text(const RebalancePlan& plan) {
  Table table({"ADDRESS", "STATE", "REPLICAS", "AFTER"});
  for (const NodeStatus& node : plan.status.nodes) {
    table.add({node.member.address, std::string(name_of(node.member.state)), std::to_string(node.replicas),
               std::to_string(node.replicas_after)});
  }
  std::string text = table.text();
  if (plan.partitions_after != plan.status.partitions) {
    text += fmt::format("The ring goes from {} to {} partitions.\n", plan.status.partitions, plan.partitions_after);
  }
  if (plan.moves == 0) return text + "No copies need to move.\n";
  return text + fmt::format("{} partition copies to move, about {}.\n", plan.moves, bytes_text(plan.bytes));
}

// A node that has yet to learn of the new ring does not know that it has data to hand off.
bool finished(const RingStatus& status) {
  return !status.stage && std::ranges::none_of(status.nodes, [&](const NodeStatus& node) {
    return node.report && (node.report->handing_off || node.report->epoch < status.epoch);
  });
}

void show_progress(Progress& progress, const RingStatus& status) {
  NodeReport sum;
  for (const NodeStatus& node : status.nodes) {
    if (!node.report) continue;
    sum.transfers_done += node.report->transfers_done;
    sum.transfers_total += node.report->transfers_total;
    sum.transferred_bytes += node.report->transferred_bytes;
  }
  if (const auto waits = ring_waits(status); !waits.empty()) sum.waiting_for = "; " + waits.back();
  if (status.stage != ChangeStage::copying) {
    return progress.update(1, 1, (status.stage ? "switching to the new ring" : "freeing old copies") + sum.waiting_for);
  }
  progress.update(sum.transfers_done, sum.transfers_total,
                  fmt::format("{} copied{}", bytes_text(sum.transferred_bytes), sum.waiting_for));
}

class Rebalance final : public ClientCommand {
  Options own_options() override {
    return {{"--dry-run", &dry_run_, "Show the plan, and change nothing"},
            {"--partitions", &partitions_, "Also change the number of partitions", "Q"}};
  }

  Result<Exit> run_with(Client& client) override {
    Query query;
    if (partitions_) {
      if (const Status valid = check_partition_count(*partitions_); !valid) return wrong_usage(valid.error().message);
      query.add("partitions", std::to_string(*partitions_));
    }
    const ClientRequest request{.method = dry_run_ ? "GET" : "POST", .target = "/ring/rebalance" + query.encoded()};
    TRY_ASSIGN(const std::string reply, client.fetch(request));
    TRY_ASSIGN(const RebalancePlan plan, parse_rebalance_plan(reply));
    if (!json()) TRY(print(plan_text(plan)));
    if (!dry_run_) TRY(wait_until_finished(plan.status));
    if (json() || !dry_run_) TRY(print(json() ? reply : "The ring is balanced.\n"));
    return Exit::done;
  }

  Status wait_until_finished(const RingStatus& planned) const {
    // The node that was asked may die, freeze or leave.
    std::vector<std::string> members;
    for (const NodeStatus& node : planned.nodes) {
      if (node.report) members.push_back(node.member.address);
    }
    TRY_ASSIGN(Client client, make_client({.stall_timeout = 15s, .retry_for = 30s}, members));
    Progress progress("Rebalancing");
    for (;; std::this_thread::sleep_for(100ms)) {
      const auto reply = client.fetch({.target = "/ring/status"});
      if (!reply) {
        return error(reply.error().code, "cannot follow the rebalance, which the cluster finishes by itself: {}",
                     reply.error().message);
      }
      TRY_ASSIGN(const RingStatus status, parse_ring_status(*reply));
      if (status.epoch >= planned.epoch && finished(status)) {
        for (const std::string& wait : ring_waits(status)) remark(wait);
        return ok;
      }
      show_progress(progress, status);
    }
  }

  bool dry_run_ = false;
  std::optional<std::uint32_t> partitions_;
};

}  // namespace

std::unique_ptr<Command> ring_rebalance_command() { return std::make_unique<Rebalance>(); }

}  // namespace dendro
