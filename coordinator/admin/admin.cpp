#include "coordinator/admin/admin.h"

#include <algorithm>

#include "coordinator/cluster/control.h"
#include "coordinator/objects/buckets.h"
#include "ring/document/system_buckets.h"
#include "ring/placement/changes.h"
#include "ring/placement/claim.h"

namespace dendro {
namespace {

// `after` is the ring that is planned or under way.
RingStatus describe(Shard& shard, const Document& document, const Ring& after, const Keeper::Reports& reports) {
  RingStatus status{document.epoch, static_cast<std::uint32_t>(document.ring.owners.size()), {}, {}};
  status.level = document.level;
  if (document.change) status.stage = document.change->stage;
  auto counts = replica_counts(document.ring);
  auto counts_after = replica_counts(after);
  auto diagnoses = shard.view.triage.diagnoses();
  auto skews = shard.view.clock.skews(shard.loop, shard.self());
  for (const Member& member : document.members) {
    status.nodes.push_back({member, {}, counts[member.id], counts_after[member.id]});
    const auto report = reports.find(member.id);
    if (report == reports.end()) continue;
    status.nodes.back().ailment = diagnoses[member.id].ailment;
    status.nodes.back().clock_skew = skews[member.id];
    NodeReport& shown = status.nodes.back().report.emplace(report->second.shown);
    // It has yet to learn what to give up, or to be let go.
    const bool pending =
        report->second.fence < document.fence || (is_departing(document, member) && shown.waiting_for.empty());
    shown.handing_off = shown.handing_off || pending;
    // Nobody waits for it, as nobody does for a node that is down.
    if (!shard.peers.working(member.id)) shown.handing_off = false;
  }
  return status;
}

RebalancePlan describe_plan(Shard& shard, const Document& document, const Ring& target,
                            const Keeper::Reports& reports) {
  RebalancePlan plan{describe(shard, document, target, reports), static_cast<std::uint32_t>(target.owners.size()),
                     count_moves(document.ring, target), 0};
  std::uint64_t bytes = 0;
  std::uint64_t copies = 0;
  for (const NodeStatus& node : plan.status.nodes) {
    if (!node.report || node.replicas == 0) continue;
    bytes += node.report->stored_bytes;
    copies += node.replicas;
  }
  if (copies > 0) plan.bytes = bytes / copies * plan.status.partitions / plan.partitions_after * plan.moves;
  return plan;
}

BucketSettings settings_in(const Document& document, const BucketId& bucket) {
  BucketSettings settings;
  const Ring& ring = document.change ? document.change->target : document.ring;
  if (const auto found = ring.n_vals.find(bucket); found != ring.n_vals.end()) settings.n_val = found->second;
  if (const auto found = document.buckets.find(bucket); found != document.buckets.end()) settings.props = found->second;
  return settings;
}

// `own`, with what it leaves to the bucket's type and to the defaults.
BucketSettings with_inherited(const Document& document, const BucketId& bucket, const BucketSettings& own) {
  const BucketSettings type = bucket.name.empty() ? BucketSettings() : settings_in(document, {bucket.type, {}});
  return {own.n_val.value_or(type.n_val.value_or(limits::replicas_default)), inherit(own.props, type.props)};
}

// The bucket's own settings after the edit, if it is allowed.
Result<BucketSettings> edited(const Document& document, const BucketId& bucket,
                              const std::function<Status(BucketSettings&)>& edit) {
  const bool exists = document.has_type(bucket.type);
  if (!exists && is_system_type(bucket.type)) return error(Errc::invalid, "a bucket type's name cannot begin with *");
  if (!exists && !bucket.name.empty()) return error(Errc::not_found, "Unknown bucket type: {}", bucket.type);
  BucketSettings own = exists ? settings_in(document, bucket) : settings_of_new_type();
  const BucketProps before = with_inherited(document, bucket, own).props;
  TRY(edit(own));
  const auto reasons = objections_to(exists ? &before : nullptr, with_inherited(document, bucket, own).props);
  if (!reasons.empty()) return error(Errc::invalid, "{}: {}", reasons.begin()->first, reasons.begin()->second);
  if (own.n_val == 0 || own.n_val > limits::replicas_max) {
    return error(Errc::invalid, "n_val must be from 1 to {}", limits::replicas_max);
  }
  if (bucket.type == default_type && own.n_val == limits::replicas_default) own.n_val.reset();
  return own;
}

// A new n_val is a ring change, so that a write which races it is not lost.
Status store_settings(Document& document, const BucketId& bucket, const BucketSettings& settings) {
  document.buckets[bucket] = settings.props;
  if (settings.props == BucketProps() && !bucket.name.empty()) document.buckets.erase(bucket);
  if (settings.n_val == settings_in(document, bucket).n_val) return ok;
  if (document.change) return error(Errc::unavailable, "n_val cannot change while the ring does");
  Ring target = document.ring;
  target.n_vals.erase(bucket);
  if (settings.n_val) target.n_vals[bucket] = *settings.n_val;
  begin_change(document, std::move(target));
  return ok;
}

Task<Result<bool>> has_values(Coordinator& coordinator, const BucketId& bucket) {
  if (!bucket.name.empty()) co_return co_await Buckets(coordinator).has_values(bucket);
  const BucketRange first{bucket.type, {}, {}, 1};
  const std::function<bool(const std::string&)> any = [](const std::string& /*name*/) { return true; };
  CO_TRY_ASSIGN(const auto names, co_await Buckets(coordinator).names(first, any));
  co_return !names.empty();
}

// Waits, for as long as a request may, until no ring change is under way.
Task<> await_settled_ring(Shard& shard) {
  const Duration deadline = shard.loop.now() + shard.timing.request;
  while (shard.topology()->document().change && shard.loop.now() < deadline)
    co_await sleep(shard.loop, shard.timing.poll / 4);
}

}  // namespace

NodeId Admin::self() const { return coordinator_.self(); }
bool Admin::is_up(NodeId node) const { return coordinator_.peers.up(node); }

Task<RingStatus> Admin::status() {
  const Keeper::Reports reports = co_await coordinator_.control->gather_reports(coordinator_);
  const auto topology = coordinator_.topology();
  const Document& document = topology->document();
  co_return describe(coordinator_, document, document.change ? document.change->target : document.ring, reports);
}

Task<Location> Admin::locate(const Key& key) {
  const RingStatus ring = co_await status();
  const auto topology = coordinator_.topology();
  Location location{key.position(), partition_of(key.point(), topology->reading().partitions()), {}};
  for (const NodeId replica : topology->reading().replicas(key)) {
    std::ranges::copy_if(ring.nodes, std::back_inserter(location.replicas),
                         [&](const NodeStatus& node) { return node.member.id == replica; });
  }
  co_return location;
}

Task<Result<RebalancePlan>> Admin::rebalance(std::optional<std::uint32_t> partitions, bool apply) {
  const Keeper::Reports reports = co_await coordinator_.control->gather_reports(coordinator_);
  for (;;) {
    const auto topology = coordinator_.topology();
    const Document& planned = topology->document();
    CO_TRY_ASSIGN(const Ring target, co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk,
                                                      [&] { return plan_ring(planned, partitions); }));
    RebalancePlan plan = describe_plan(coordinator_, planned, target, reports);
    if (!apply) co_return plan;

    bool outdated = false;
    DocumentEdit begin = [&](Document& document) {
      const bool begun =
          document.change ? document.change->target == target : document.ring == target && planned.ring != target;
      outdated = !begun && (document.members != planned.members || document.fence != planned.fence);
      if (!begun && !outdated) begin_change(document, target);
      return Status(ok);
    };
    CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(begin)));
    if (!outdated) co_return plan;
  }
}

Task<Status> Admin::stage(Departure how, const std::string& address, const std::string& replacement) {
  // A node that is behind would take an address for nobody's, or for that of an earlier member.
  CO_TRY_ASSIGN(const Document latest, co_await coordinator_.control->latest_document(coordinator_));
  CO_TRY_ASSIGN(const NodeId node, member_at(latest, address));
  const Keeper::Reports reports = co_await coordinator_.control->gather_reports(coordinator_);
  const bool up = reports.contains(node);
  const bool fit = up && !coordinator_.view.triage.diagnoses()[node].as_good_as_dead();
  if (how == Departure::remove && fit) {
    co_return error(Errc::conflict, "{} is up; remove is for a dead or sick node, and leave for one that works",
                    address);
  }
  if (how == Departure::leave && !up) {
    co_return error(Errc::conflict, "{} is down; start it first, or remove it if it is gone for good", address);
  }
  NodeId successor{};
  if (how == Departure::replace) {
    CO_TRY_ASSIGN(successor, member_at(latest, replacement));
  }
  DocumentEdit edit = [&](Document& document) -> Status {
    if (how == Departure::replace) TRY(stage_replace(document, node, successor));
    return fit || how == Departure::leave ? stage_leave(document, node) : stage_remove(document, node);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(edit)));
  co_return ok;
}

BucketSettings settings_of_new_type() {
  BucketSettings settings;
  settings.props.allow_mult = true;
  return settings;
}

BucketSettings Admin::own_settings(const BucketId& bucket) const {
  return settings_in(coordinator_.topology()->document(), bucket);
}

BucketSettings Admin::settings(const BucketId& bucket) const {
  return with_inherited(coordinator_.topology()->document(), bucket, own_settings(bucket));
}

Task<Status> Admin::set_undo_for(std::int64_t length) {
  CO_TRY(require_level(coordinator_.topology()->document(), 2, "undo"));
  DocumentEdit set = [length](Document& document) {
    document.undo_for = length;
    return Status(ok);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(set)));
  co_return ok;
}

Task<Status> Admin::edit_bucket(const BucketId& bucket, std::function<Status(BucketSettings&)> edit) {
  CO_TRY(check_bucket_or_type(bucket));
  if (bucket.type == sensors_type || bucket.type == tables_type ||
      (bucket.type == default_type && bucket.name.empty())) {
    co_return error(Errc::invalid, "the bucket type {} is built in, and cannot be changed", bucket.type);
  }
  const auto topology = coordinator_.topology();
  CO_TRY_ASSIGN(const BucketSettings wanted, edited(topology->document(), bucket, edit));
  if (topology->document().has_type(bucket.type) &&
      with_inherited(topology->document(), bucket, wanted).props.in_memory() != settings(bucket).props.in_memory()) {
    CO_TRY_ASSIGN(const bool any, co_await has_values(coordinator_, bucket));
    if (any) co_return error(Errc::conflict, "the backend can change only while there are no keys");
  }
  const bool moves = wanted.n_val != own_settings(bucket).n_val;
  if (moves) co_await await_settled_ring(coordinator_);
  DocumentEdit store = [&](Document& document) -> Status {
    TRY_ASSIGN(const BucketSettings own, edited(document, bucket, edit));
    return store_settings(document, bucket, own);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(store)));
  if (moves) co_await await_settled_ring(coordinator_);
  co_return ok;
}

Task<Status> Admin::replace_settings(const BucketId& bucket, BucketSettings wanted) {
  const auto set = [&wanted](bool with_backend) -> std::function<Status(BucketSettings&)> {
    return [&wanted, with_backend](BucketSettings& settings) {
      const auto backend = std::exchange(settings, wanted).props.backend;
      if (!with_backend) settings.props.backend = backend;
      return Status(ok);
    };
  };
  const Status stored = co_await edit_bucket(bucket, set(true));
  if (stored || stored.error().code != Errc::conflict) co_return stored;
  co_return co_await edit_bucket(bucket, set(false));
}

}  // namespace dendro
