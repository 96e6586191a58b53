#include "coordinator/cluster/control.h"

#include "base/log.h"
#include "coordinator/cluster/expiry.h"
#include "coordinator/cluster/joining.h"
#include "coordinator/cluster/level_driver.h"
#include "coordinator/cluster/reaper.h"
#include "coordinator/cluster/ring_driver.h"
#include "ring/placement/changes.h"
#include "storage/store/layout.h"
#include "storage/store/usage_page.h"
#include "vnode/checkups.h"
#include "vnode/mending.h"
#include "vnode/wiping.h"

namespace dendro {
namespace {

Task<Result<SumsRequest::Reply>> sum_arcs(Shard& shard, const AntiEntropy& anti_entropy, const SumsRequest& request) {
  co_return anti_entropy.sums(request, *shard.topology());
}

Task<Result<UsagePage>> tell_usage(Shard& shard, const AntiEntropy& anti_entropy, const UsageRequest& request) {
  const auto tally = anti_entropy.tally(*shard.topology());
  if (!tally) co_return error(Errc::unavailable, "{} is still counting its keys", shard.peers.name(shard.self()));
  co_return co_await offload(shard.loop, shard.workers, Pool::read,
                             [&] { return usage_page(shard.store, *tally, request.range); });
}

Task<Status> take_checkpoint(Shard& shard, Duration& last) {
  CO_TRY(co_await shard.store.checkpoint(shard.loop));
  last = shard.loop.now();
  co_return ok;
}

// On a disk that is nearly full it is due sooner, as the journal may hold readings that have been erased.
BackgroundJob checkpoint_job(Shard& shard) {
  const auto last = std::make_shared<Duration>(shard.loop.now());
  const auto due = [&shard, last] {
    return shard.loop.now() - *last >= shard.timing.checkpoint || shard.store.engine().condition().nearly_full;
  };
  return {"checkpoint", [&shard, last] { return take_checkpoint(shard, *last); },
          every(shard.timing.anti_entropy / 2, shard.timing.anti_entropy), due};
}

// While loops disagree on who is up they order a key's writes on different replicas, and two conditional ones can win.
void probe(Shard& shard, NodeId member) {
  if (shard.peers.topology() && !shard.peers.up(member)) shard.peers.ping(member);
}

bool is_passing(const Error& failure) { return failure.code == Errc::unavailable || failure.code == Errc::unknown; }

}  // namespace

Control::Control(Coordinator& first, const NodeOptions& options, Vote vote)
    : first_(first),
      options_(options),
      keeper_(first, options.retire),
      acceptor_(first, keeper_, std::move(vote)),
      proposer_(first, keeper_),
      transfer_(first),
      handoff_(first),
      anti_entropy_(first),
      background_(first) {}

void Control::serve_at(Shard& shard) {
  shard.peers.on_epoch_gap = [this](NodeId member) {
    first_.loop.post([this, member] { keeper_.exchange_with(member); });
  };
  shards_.push_back(&shard);
  if (&shard == &first_) shard.peers.on_return = [this](NodeId /*member*/) { anti_entropy_.hurry(); };

  serve<ExchangeRequest>(shard, [this, &shard](const ExchangeRequest& request, const RequestHeader& header) {
    for (Shard* const each : shards_) each->loop.post([each, member = header.from] { probe(*each, member); });
    return run_here(shard, keeper_.on_exchange(request, header));
  });
  serve<JoinRequest>(shard, [this, &shard](const JoinRequest& request, const RequestHeader& /*header*/) {
    return propose(shard, [&request](Document& document) { return admit_newcomer(document, request); });
  });
  serve<LevelRequest>(shard, [this, &shard](const LevelRequest& request, const RequestHeader& /*header*/) {
    return answer_level(shard, request, options_.level);
  });
  serve<PrepareRequest>(shard, [this, &shard](const PrepareRequest& request, const RequestHeader& /*header*/) {
    return run_here(shard, acceptor_.prepare(request));
  });
  serve<AcceptRequest>(shard, [this, &shard](const AcceptRequest& request, const RequestHeader& /*header*/) {
    return run_here(shard, acceptor_.accept(request));
  });
  serve<ReportRequest>(shard, [this, &shard](const ReportRequest& /*request*/, const RequestHeader& /*header*/) {
    return run_here(shard, report());
  });
  serve<SumsRequest>(shard, [this, &shard](const SumsRequest& request, const RequestHeader& /*header*/) {
    return sum_arcs(shard, anti_entropy_, request);
  });
  serve<UsageRequest>(shard, [this, &shard](const UsageRequest& request, const RequestHeader& /*header*/) {
    return tell_usage(shard, anti_entropy_, request);
  });
}

Task<> Control::start(std::function<void(Status)> ready) {
  first_.scope.spawn(run_checkups(first_));
  Status status = ok;
  if (!first_.topology()) status = co_await join_cluster(first_, keeper_, options_);
  if (status) status = co_await register_address();
  if (status) {
    co_await greet_members();
    first_.scope.spawn(run_in_background());
  }
  ready(std::move(status));
}

// Tells the others that the node is back. It waits a moment for their answers, so that the node serves neither a token
// that was revoked while it was away, nor by its own clock alone.
Task<> Control::greet_members() {
  const auto topology = first_.topology();
  const auto unanswered = std::make_shared<std::size_t>(0);
  for (const Member& member : topology->document().members) {
    if (member.id == first_.self()) continue;
    ++*unanswered;
    first_.peers.ping(member.id, [unanswered](bool /*answered*/) { --*unanswered; });
    keeper_.exchange_with(member.id);
  }
  first_.view.clock.update(first_.loop, topology->document(), first_.self());
  const Duration deadline = first_.loop.now() + 3 * first_.timing.poll;
  while ((*unanswered > 0 || keeper_.exchanging()) && first_.loop.now() < deadline)
    co_await sleep(first_.loop, first_.timing.poll / 100);
}

Task<Status> Control::register_address() {
  for (bool warned = false;;) {
    const auto topology = first_.topology();
    const Member* const self = topology->document().find(first_.self());
    if (self == nullptr) co_return not_a_member();
    if (self->address == options_.address) co_return ok;
    DocumentEdit move = [this](Document& document) {
      return update_member(document, first_.self(), options_.address, options_.zone);
    };
    const auto agreed = co_await proposer_.propose(std::move(move));
    if (!agreed && !is_passing(agreed.error())) co_return agreed.error();
    if (agreed) continue;
    if (!std::exchange(warned, true)) {
      log_warning("this node was at {}, and waits to tell the cluster its new address: {}", self->address,
                  agreed.error().message);
    }
    co_await sleep(first_.loop, first_.timing.down_after);
  }
}

Task<> Control::measure_store(Signal::Sender done) {
  stored_bytes_ = co_await offload(first_.loop, first_.workers, Pool::read, [&] {
    return first_.store.engine().size(layout::start_of(layout::heads), layout::end_of(layout::tombstones));
  });
  measuring_ = false;
  done();
}

// A sick node must still tell how it is. So the size is an earlier one, if the disk does not give it soon.
Task<Result<ReportRequest::Reply>> Control::report() {
  if (!std::exchange(measuring_, true)) {
    Signal measured;
    first_.scope.spawn(measure_store(measured.sender()));
    first_.loop.after(2 * first_.timing.poll, measured.sender());
    co_await measured.next();
  }
  ReportRequest::Reply reply;
  reply.shown.stored_bytes = stored_bytes_;
  const auto topology = first_.topology();
  const Transfer::Progress& progress = transfer_.progress();
  reply.wall_clock = first_.loop.wall_clock();
  reply.horizons = first_.store.memory_budget().horizons();
  reply.fence = first_.view.stored_fence();
  reply.copied = progress.fence == reply.fence && progress.done == progress.total;
  reply.clean_since = handoff_.clean_since();
  reply.shown.epoch = topology->document().epoch;
  reply.shown.waiting_for = reply.clean_since ? "" : handoff_.waiting_for();
  // A handoff that waits for another node is shown as waiting, so that nobody waits for it in turn.
  reply.shown.handing_off = !reply.clean_since && reply.shown.waiting_for.empty();
  const auto& change = topology->document().change;
  if (change && (progress.fence == topology->fence() || change->stage == ChangeStage::switching)) {
    reply.shown.transfers_total = progress.total;
    reply.shown.transfers_done = progress.done;
    reply.shown.transferred_bytes = progress.bytes;
    if (!progress.waiting_for.empty()) reply.shown.waiting_for = progress.waiting_for;
  }
  if (const Status intact = first_.store.engine().intact(); !intact) reply.shown.waiting_for = intact.error().message;
  if (const Status room = first_.store.engine().accepts_writes(); !room) reply.shown.waiting_for = room.error().message;
  if (first_.view.rebuilding) reply.shown.waiting_for = rebuild_waits_for_;
  co_return reply;
}

Task<> Control::run_in_background() {
  const Timing& timing = first_.timing;
  background_.start(scrub_job(first_, options_.retire));
  background_.start(
      {"ring_changes", [this] { return drive_ring_change(first_, keeper_, proposer_); }, every(timing.poll)});
  // The other jobs vouch for this node's data or delete by it, so they wait until it is whole.
  if (first_.view.rebuilding) {
    BackgroundJob rebuild = rebuild_job(
        first_, [this] { return proposer_.outlive_lost_votes(); }, rebuild_waits_for_);
    co_await background_.run_to_success(std::move(rebuild));
  }
  background_.start(transfer_.job());
  background_.start(handoff_.job());
  background_.start(anti_entropy_.job());
  background_.start(reaping_job(first_, keeper_, proposer_));
  background_.start(
      {"format_level", [this] { return raise_level(first_, proposer_, options_.level); }, every(10 * timing.poll)});
  background_.start({"expiry", [this] { return erase_expired_values(first_); }, every(timing.anti_entropy / 2)});
  background_.start({"evictions", [this] { return share_evictions(first_); }, every(10 * timing.poll)});
  background_.start(checkpoint_job(first_));
  background_.start(time_mark_job(first_));
  background_.start(wiping_job(first_, anti_entropy_));
  for (BackgroundJob& job : added_jobs_) background_.start(std::move(job));
}

}  // namespace dendro
