#include "coordinator/node.h"

#include "base/log.h"
#include "coordinator/cluster/control.h"
#include "coordinator/operations/drops.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/marks.h"
#include "coordinator/tables/tables.h"
#include "coordinator/usage/quotas.h"
#include "ring/placement/changes.h"
#include "ring/placement/claim.h"
#include "storage/store/meta.h"
#include "storage/store/tidy.h"
#include "vnode/cataloguing.h"
#include "vnode/mending.h"
#include "vnode/replica.h"

namespace dendro {
namespace {

Result<std::optional<Document>> load_document(const RowGetter& rows) {
  TRY_ASSIGN(auto document, load_meta<Document>(rows, document_row));
  if (document) TRY(check_document(*document));
  return document;
}

// A new identity is stored before the node joins, so that a crash on the way does not make it join twice.
Result<NodeId> load_identity(Engine& engine, Loop& loop) {
  TRY_ASSIGN(const auto stored, load_meta<NodeId>(rows_of(engine), identity_row));
  if (stored) return *stored;
  const NodeId self{loop.random() | 1U};
  TRY(save_meta(engine, identity_row, encode(self)));
  return self;
}

// Whether another node has a copy of what a salvage may have lost.
Result<bool> is_replicated(const RowGetter& saved, bool accept_loss) {
  TRY_ASSIGN(const auto document, load_document(saved));
  TRY_ASSIGN(const auto self, load_meta<NodeId>(saved, identity_row));
  if (!document || !self) {
    return error(
        Errc::storage,
        "damage to the disk has taken this node's identity; move the data folder away, and start the node with --join");
  }
  const bool replicated = has_other_owners(*document, *self);
  if (!replicated && !accept_loss) {
    return error(Errc::storage,
                 "the database was damaged, and no other node has a copy of what it may have lost; "
                 "give --accept-loss to serve what is left, and then restore a backup over it");
  }
  return replicated;
}

Status tidy_up(Engine& engine, bool accept_loss) {
  TRY(check_format(engine));
  TRY_ASSIGN(const bool replicated, is_replicated(rows_of(engine), accept_loss));
  TRY_ASSIGN(const std::uint64_t dropped, tidy_salvaged(engine, replicated));
  log_warning("the database was damaged and has been salvaged; {} values that were no longer whole are dropped",
              dropped);
  return ok;
}

void add_jobs(Control& control, Coordinator& first) {
  const Timing& timing = first.timing;
  control.add_job(catalogue_job(first));
  control.add_job(retention_job(first));
  control.add_job(quota_job(first));
  control.add_job(
      {"table_indexes", [&first] { return maintain_indexes(first); }, every(timing.poll, 10 * timing.poll)});
  control.add_job(dropped_data_job(first));
  control.marks = std::make_shared<KnownMarks>();
  control.add_job(marks_job(first));
}

}  // namespace

Result<Document> founding_document(std::uint64_t cluster, std::vector<Member> founders, std::uint32_t partitions) {
  TRY(check_partition_count(partitions));
  if (founders.empty() || founders.size() > partitions) {
    return error(Errc::invalid, "a ring of {} partitions takes 1 to {} nodes", partitions, partitions);
  }
  for (Member& founder : founders) founder.state = MemberState::active;
  Ring ring = claim({}, founders, partitions);
  Document document{.cluster = cluster,
                    .epoch = 1,
                    .fence = 1,
                    .members = std::move(founders),
                    .ring = std::move(ring),
                    .level = newest_level};
  TRY(check_document(document));
  return document;
}

Status found_node(Engine& engine, NodeId self, const Document& document) {
  TRY(check_format(engine));
  TRY_ASSIGN(const auto stored, load_document(rows_of(engine)));
  if (stored) return error(Errc::conflict, "the data folder already belongs to a cluster");
  TRY(raise_format(engine, document.level));
  TRY(save_meta(engine, identity_row, encode(self)));
  return save_meta(engine, document_row, encode(document));
}

Status give_up_on_majority(Engine& engine, const std::vector<std::string>& addresses) {
  // Far enough ahead of any epoch that the lost nodes may have agreed on without this one.
  constexpr std::uint64_t epochs_skipped = 1'000'000;
  TRY(check_format(engine));
  TRY_ASSIGN(auto document, load_document(rows_of(engine)));
  TRY_ASSIGN(const auto self, load_meta<NodeId>(rows_of(engine), identity_row));
  if (!document) return error(Errc::not_found, "the data folder belongs to no cluster");
  for (const std::string& address : addresses) {
    TRY_ASSIGN(const NodeId lost, member_at(*document, address));
    if (lost == self) return error(Errc::invalid, "{} is this node itself", address);
    TRY(stage_remove(*document, lost));
  }
  document->epoch += epochs_skipped;
  document->fence = document->epoch;
  return save_meta(engine, document_row, encode(*document));
}

SalvageCheck salvage_check(bool accept_loss) {
  return [accept_loss](const RowGetter& saved) -> Status {
    TRY(is_replicated(saved, accept_loss));
    return ok;
  };
}

struct Node::Parts {
  NodeOptions options;
  std::unique_ptr<Store> store;
  ClusterView view;
  // Tasks that still wait refer to the control, so the coordinators, which own them, go first.
  std::optional<Control> control;
  std::vector<std::unique_ptr<Coordinator>> coordinators;
};

Node::Node(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Node::~Node() = default;

std::size_t Node::write_threads(std::size_t loops) { return Store::lane_count(loops) + 1; }

Result<std::unique_ptr<Node>> Node::open(NodeOptions options, Engine& engine, Workers& workers,
                                         const std::vector<NodeLoop>& loops) {
  Loop& first = *loops.front().loop;
  if (engine.salvaged()) TRY(tidy_up(engine, options.accept_loss));
  TRY_ASSIGN(auto store, Store::open(engine, workers, loops.size(), first.wall_clock()));
  TRY_ASSIGN(auto document, load_document(rows_of(engine)));
  if (!document && options.join.empty()) {
    return error(Errc::invalid,
                 "the data folder belongs to no cluster; give --join HOST:PORT, or found one with `dendro init`");
  }
  if (!document && options.join == options.address) return error(Errc::invalid, "--join names this node's own address");
  TRY_ASSIGN(const NodeId self, load_identity(engine, first));
  TRY_ASSIGN(const auto vote, load_meta<Vote>(rows_of(engine), vote_row));

  const auto boot = static_cast<std::uint32_t>(first.random());
  const std::size_t runs_named = options.runs_named;
  std::unique_ptr<Parts> parts(
      new Parts{std::move(options), std::move(store), ClusterView(self, boot, runs_named), {}, {}});
  TRY_ASSIGN(const auto time, load_meta<std::int64_t>(rows_of(engine), time_row));
  parts->view.clock.resume_from(time.value_or(0));
  parts->view.rebuilding = engine.salvaged();
  if (document) {
    TRY(raise_format(engine, document->level));  // A salvage may have lost the mark.
    parts->view.raise_fence(document->fence);
    parts->view.mark_stored(*document);
    parts->view.publish(std::make_shared<const Topology>(std::move(*document)));
    parts->store->configure(parts->view.topology());
  }
  for (const NodeLoop& loop : loops) {
    parts->coordinators.push_back(std::make_unique<Coordinator>(*loop.loop, *loop.network, workers, *parts->store,
                                                                parts->view, parts->options.timing));
  }
  Control& control = parts->control.emplace(*parts->coordinators.front(), parts->options, vote.value_or(Vote()));
  add_jobs(control, *parts->coordinators.front());
  for (const auto& coordinator : parts->coordinators) {
    coordinator->control = &control;
    control.serve_at(*coordinator);
    serve_replica(*coordinator);
  }
  return std::unique_ptr<Node>(new Node(std::move(parts)));
}

void Node::start(std::function<void(Status)> ready) {
  for (const auto& coordinator : parts_->coordinators)
    coordinator->loop.post([&peers = coordinator->peers] { peers.start(); });
  Coordinator& first = *parts_->coordinators.front();
  first.loop.post([&first, ready = std::move(ready)] { first.scope.spawn(first.control->start(ready)); });
}

FrameReceiver& Node::receiver(std::size_t loop) { return parts_->coordinators.at(loop)->peers; }
Coordinator& Node::coordinator(std::size_t loop) { return *parts_->coordinators.at(loop); }

}  // namespace dendro
