#include "coordinator/cluster/control.h"

#include "base/log.h"
#include "coordinator/cluster/expiry.h"
#include "coordinator/cluster/level_driver.h"
#include "coordinator/cluster/reaper.h"
#include "coordinator/cluster/ring_driver.h"
#include "ring/placement/changes.h"
#include "storage/store/layout.h"
#include "vnode/mending.h"

namespace dendro {
namespace {

Task<Result<SumsRequest::Reply>> sum_arcs(Shard& shard, const AntiEntropy& anti_entropy, const SumsRequest& request) {
  co_return anti_entropy.sums(request, *shard.topology());
}

// While loops disagree on who is up they order a key's writes on different replicas, and two conditional ones can win.
void probe(Shard& shard, NodeId member) {
  if (shard.peers.topology() && !shard.peers.up(member))
    shard.peers.call(member, MessageType::ping, 0, {}, [](const auto& /*reply*/) {});
}

Status admit_newcomer(Document& document, const JoinRequest& request) {
  if (request.level >= document.level) return stage_join(document, request.newcomer);
  return error(Errc::too_new,
               "the cluster is at format level {}, and this node's release knows only up to {}: upgrade it",
               document.level, request.level);
}

bool is_passing(const Error& failure) { return failure.code == Errc::unavailable || failure.code == Errc::unknown; }

}  // namespace

Control::Control(Coordinator& first, const NodeOptions& options, Vote vote)
    : first_(first),
      options_(options),
      keeper_(first, options.retire),
      acceptor_(first, std::move(vote)),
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
}

Task<> Control::start(std::function<void(Status)> ready) {
  Status status = ok;
  if (!first_.topology()) status = co_await join();
  if (status) status = co_await register_address();
  if (status) first_.scope.spawn(run_in_background());
  ready(std::move(status));
}

// Keeps trying for a while, as the nodes of a new cluster are often started together.
Task<Status> Control::join() {
  JoinRequest request{{first_.self(), options_.address, options_.zone}};
  const Duration deadline = first_.loop.now() + first_.timing.join;
  for (;;) {
    Inbox<Result<Document>> replies;
    first_.peers.call(options_.join, MessageType::join, encode_message(request),
                      [deliver = replies.sender()](const Result<std::string_view>& reply) {
                        deliver(decode_reply<JoinRequest>(reply));
                      });
    Result<Document> document = co_await replies.next();
    if (document) co_return co_await keeper_.adopt(std::move(*document));
    if (document.error().code == Errc::too_new && request.level < options_.level) {
      request.level = options_.level;
      continue;
    }
    if (!is_passing(document.error()) || first_.loop.now() >= deadline) {
      co_return error(document.error().code, "cannot join the cluster at {}: {}", options_.join,
                      document.error().message);
    }
    co_await sleep(first_.loop, first_.timing.poll);
  }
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

Task<Result<ReportRequest::Reply>> Control::report() {
  ReportRequest::Reply reply;
  reply.shown.stored_bytes = co_await offload(first_.loop, first_.workers, Pool::lookup, [&] {
    return first_.store.engine().size(layout::start_of(layout::heads), layout::end_of(layout::tombstones));
  });
  const auto topology = first_.topology();
  const Transfer::Progress& progress = transfer_.progress();
  reply.wall_clock = first_.loop.wall_clock();
  reply.horizons = first_.store.memory_budget().horizons();
  reply.fence = topology->fence();
  reply.copied = progress.fence == reply.fence && progress.done == progress.total;
  reply.clean_since = handoff_.clean_since();
  reply.shown.epoch = topology->document().epoch;
  reply.shown.waiting_for = reply.clean_since ? "" : handoff_.waiting_for();
  // A handoff that waits for another node is shown as waiting, so that nobody waits for it in turn.
  reply.shown.handing_off = !reply.clean_since && reply.shown.waiting_for.empty();
  const auto& change = topology->document().change;
  if (change && (progress.fence == reply.fence || change->stage == ChangeStage::switching)) {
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
  const auto topology = first_.topology();
  for (const Member& member : topology->document().members) {
    if (member.id != first_.self()) keeper_.exchange_with(member.id);  // This also tells them that the node is back.
  }
  const Timing& timing = first_.timing;
  background_.start(scrub_job(first_, options_.retire));
  background_.start(
      {"ring_changes", [this] { return drive_ring_change(first_, keeper_, proposer_); }, every(timing.poll)});
  // The other jobs vouch for this node's data or delete by it, so they wait until it is whole.
  if (first_.view.rebuilding) co_await background_.run_to_success(rebuild_job(first_, rebuild_waits_for_));
  background_.start(transfer_.job());
  background_.start(handoff_.job());
  background_.start(anti_entropy_.job());
  background_.start(reaping_job(first_, keeper_, proposer_));
  background_.start(
      {"format_level", [this] { return raise_level(first_, proposer_, options_.level); }, every(10 * timing.poll)});
  background_.start({"expiry", [this] { return erase_expired_values(first_); }, every(timing.anti_entropy / 2)});
  background_.start({"evictions", [this] { return share_evictions(first_); }, every(10 * timing.poll)});
  background_.start({"checkpoint", [this] { return first_.store.checkpoint(first_.loop); },
                     every(timing.checkpoint, timing.anti_entropy)});
  for (BackgroundJob& job : added_jobs_) background_.start(std::move(job));
}

}  // namespace dendro
