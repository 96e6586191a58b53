#include "coordinator/cluster/control.h"

#include "base/log.h"
#include "coordinator/cluster/expiry.h"
#include "coordinator/cluster/reaper.h"
#include "coordinator/cluster/ring_driver.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/tables/tables.h"
#include "ring/placement/changes.h"
#include "storage/store/layout.h"
#include "vnode/mending.h"

namespace dendro {
namespace {

Task<Result<SumsRequest::Reply>> sum_arcs(Site& site, const AntiEntropy& anti_entropy, const SumsRequest& request) {
  co_return anti_entropy.sums(request, *site.topology());
}

// While loops disagree on who is up they order a key's writes on different replicas, and two conditional ones can win.
void probe(Site& site, NodeId member) {
  if (site.peers.topology() && !site.peers.up(member))
    site.peers.call(member, MessageType::ping, 0, {}, [](const auto& /*reply*/) {});
}

bool is_passing(const Error& failure) { return failure.code == Errc::unavailable || failure.code == Errc::unknown; }

}  // namespace

Control::Control(Shard& first, const NodeOptions& options, Vote vote)
    : site_(first),
      options_(options),
      keeper_(first, options.retire),
      acceptor_(first, std::move(vote)),
      proposer_(first, keeper_),
      transfer_(first),
      handoff_(first),
      anti_entropy_(first) {}

void Control::serve_at(Site& site) {
  site.peers.on_epoch_gap = [this](NodeId member) { site_.loop.post([this, member] { keeper_.level_with(member); }); };
  sites_.push_back(&site);
  if (&site == &site_) site.peers.on_return = [this](NodeId /*member*/) { anti_entropy_.hurry(); };

  serve<ExchangeRequest>(site, [this, &site](const ExchangeRequest& request, const RequestHeader& header) {
    for (Site* const each : sites_) each->loop.post([each, member = header.from] { probe(*each, member); });
    return run_here(site, keeper_.on_exchange(request, header.epoch));
  });
  serve<JoinRequest>(site, [this, &site](const JoinRequest& request, const RequestHeader& /*header*/) {
    return propose(site, [&request](Document& document) { return stage_join(document, request.newcomer); });
  });
  serve<PrepareRequest>(site, [this, &site](const PrepareRequest& request, const RequestHeader& /*header*/) {
    return run_here(site, acceptor_.prepare(request));
  });
  serve<AcceptRequest>(site, [this, &site](const AcceptRequest& request, const RequestHeader& /*header*/) {
    return run_here(site, acceptor_.accept(request));
  });
  serve<ReportRequest>(site, [this, &site](const ReportRequest& /*request*/, const RequestHeader& /*header*/) {
    return run_here(site, report());
  });
  serve<SumsRequest>(site, [this, &site](const SumsRequest& request, const RequestHeader& /*header*/) {
    return sum_arcs(site, anti_entropy_, request);
  });
}

Task<> Control::start(std::function<void(Status)> ready) {
  Status status = ok;
  if (!site_.topology()) status = co_await join();
  if (status) status = co_await register_address();
  if (status) site_.scope.spawn(run_in_background());
  ready(std::move(status));
}

// Keeps trying for a while, as the nodes of a new cluster are often started together.
Task<Status> Control::join() {
  const std::string body = encode_message(JoinRequest{{site_.self(), options_.address, options_.zone}});
  const Duration deadline = site_.loop.now() + site_.timing.join;
  for (;;) {
    Inbox<Result<Document>> replies;
    site_.peers.call(options_.join, MessageType::join, body,
                     [deliver = replies.sender()](const Result<std::string_view>& reply) {
                       deliver(decode_reply<JoinRequest>(reply));
                     });
    Result<Document> document = co_await replies.next();
    if (document) co_return co_await keeper_.adopt(std::move(*document));
    if (!is_passing(document.error()) || site_.loop.now() >= deadline) {
      co_return error(document.error().code, "cannot join the cluster at {}: {}", options_.join,
                      document.error().message);
    }
    co_await sleep(site_.loop, site_.timing.poll);
  }
}

Task<Status> Control::register_address() {
  for (bool warned = false;;) {
    const auto topology = site_.topology();
    const Member* const self = topology->document().find(site_.self());
    if (self == nullptr) co_return not_a_member();
    if (self->address == options_.address) co_return ok;
    DocumentEdit move = [this](Document& document) {
      return update_member(document, site_.self(), options_.address, options_.zone);
    };
    const auto agreed = co_await proposer_.propose(std::move(move));
    if (!agreed && !is_passing(agreed.error())) co_return agreed.error();
    if (agreed) continue;
    if (!std::exchange(warned, true)) {
      log_warning("this node was at {}, and waits to tell the cluster its new address: {}", self->address,
                  agreed.error().message);
    }
    co_await sleep(site_.loop, site_.timing.down_after);
  }
}

Task<Result<ReportRequest::Reply>> Control::report() {
  ReportRequest::Reply reply;
  reply.shown.stored_bytes = co_await offload(site_.loop, site_.workers, Pool::lookup, [&] {
    return site_.store.engine().size(layout::start_of(layout::heads), layout::end_of(layout::tombstones));
  });
  const auto topology = site_.topology();
  const Transfer::Progress& progress = transfer_.progress();
  reply.wall_clock = site_.loop.wall_clock();
  reply.horizons = site_.store.memory_budget().horizons();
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
  if (const Status intact = site_.store.engine().intact(); !intact) reply.shown.waiting_for = intact.error().message;
  if (const Status room = site_.store.engine().accepts_writes(); !room) reply.shown.waiting_for = room.error().message;
  if (site_.view.rebuilding) reply.shown.waiting_for = rebuild_waits_for_;
  co_return reply;
}

Task<> Control::run_in_background() {
  const auto topology = site_.topology();
  for (const Member& member : topology->document().members) {
    if (member.id != site_.self()) keeper_.level_with(member.id);  // This also tells them that the node is back.
  }
  site_.scope.spawn(scrub(site_, options_.retire));
  site_.scope.spawn(drive_ring_changes(site_, keeper_, proposer_));
  if (site_.view.rebuilding) co_await rebuild(site_, rebuild_waits_for_);
  site_.scope.spawn(transfer_.run());
  site_.scope.spawn(handoff_.run());
  site_.scope.spawn(anti_entropy_.run());
  site_.scope.spawn(reap_tombstones(site_, keeper_, proposer_));
  site_.scope.spawn(expire_readings(site_));
  site_.scope.spawn(erase_expired_values(site_));
  site_.scope.spawn(share_evictions(site_));
  site_.scope.spawn(maintain_indexes(site_));
  for (;;) {
    co_await sleep(site_.loop, site_.timing.checkpoint);
    site_.store.request_checkpoint();
  }
}

}  // namespace dendro
