#pragma once

#include "coordinator/cluster/consensus.h"
#include "coordinator/coordinator.h"
#include "coordinator/node.h"
#include "coordinator/usage/quota_counts.h"
#include "vnode/anti_entropy.h"
#include "vnode/handoff.h"
#include "vnode/transfer.h"

namespace dendro {

class KnownMarks;

// All that a node does once and not on each loop: its part in agreeing on the cluster, and its background work.
// It lives on the first loop. The methods that take a Shard are called from that shard's loop.
class Control {
 public:
  Control(Coordinator& first, const NodeOptions& options, Vote vote);

  // Answers the other nodes' requests that arrive at `shard`.
  void serve_at(Shard& shard);
  // For the jobs of the layers above. Call it before start(). They begin once the node has all its data.
  void add_job(BackgroundJob job) { added_jobs_.push_back(std::move(job)); }
  // Joins the cluster if need be, and starts the background work.
  Task<> start(std::function<void(Status)> ready);

  Task<Result<Document>> propose(Shard& from, DocumentEdit edit) {
    return run_here(from, proposer_.propose(std::move(edit)));
  }
  // Asks a majority, so the document has every change that was agreed before the call.
  Task<Result<Document>> latest_document(Shard& from) {
    return propose(from, [](Document& /*document*/) { return Status(ok); });
  }
  Task<Keeper::Reports> gather_reports(Shard& from) { return run_here(from, keeper_.gather_reports()); }
  const Background& background() const { return background_; }
  bool caught_up() const { return anti_entropy_.caught_up(); }
  std::atomic<QuotaCounts> quota_counts{};
  std::shared_ptr<KnownMarks> marks;

 private:
  template <class T>
  Task<T> run_here(Shard& from, Task<T> task) {
    return run_on(from.loop, first_.loop, first_.scope, std::move(task));
  }
  Task<> greet_members();
  Task<> measure_store(Signal::Sender done);
  Task<Status> register_address();
  Task<Result<ReportRequest::Reply>> report();
  Task<> run_in_background();

  Coordinator& first_;          // Of the first loop.
  std::vector<Shard*> shards_;  // One for each loop.
  const NodeOptions& options_;
  Keeper keeper_;
  Acceptor acceptor_;
  Proposer proposer_;
  Transfer transfer_;
  Handoff handoff_;
  AntiEntropy anti_entropy_;
  Background background_;
  std::vector<BackgroundJob> added_jobs_;
  std::string rebuild_waits_for_;
  std::uint64_t stored_bytes_ = 0;
  bool measuring_ = false;
};

}  // namespace dendro
