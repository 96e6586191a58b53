#include "coordinator/cluster/keeper.h"

#include "base/log.h"
#include "storage/store/meta.h"

namespace dendro {
namespace {

Error has_left() {
  return {Errc::not_a_member, "this node has left its cluster, and its folder can be deleted", Cause::left_cluster};
}

// A node that was removed may come back with a release from before the cluster's level. It must still learn that it is
// out, or it would go on serving its stale data. So it is sent only what every release can read.
Document notice_to_former_member(const Document& document) {
  return {.cluster = document.cluster,
          .epoch = document.epoch,
          .fence = document.fence,
          .members = document.members,
          .ring = document.ring,
          .change = document.change};
}

// A notice has the epoch of a real document and none of its settings, so a member that adopted it would lose them all.
// It is therefore neither passed on, nor taken from an older release that does so.
bool is_notice(const Document& document, NodeId holder) {
  return document.find(holder) == nullptr && document == notice_to_former_member(document);
}

}  // namespace

Task<Status> Keeper::adopt(Document document) {
  const auto held = shard_.view.topology();
  if (held && document.cluster != held->document().cluster)
    co_return error(Errc::not_a_member, "the node belongs to another cluster");
  if (held && document.epoch <= held->document().epoch) co_return co_await await_stored();
  CO_TRY(check_document(document));
  const bool member = document.find(shard_.self()) != nullptr;
  if (held && member && held->document().epoch < document.floor) {
    const Error stale = error(Errc::not_a_member,
                              "this data folder is an old copy, and could bring deleted data back; "
                              "empty it and start the node with --join");
    retire_(stale);
    co_return stale;
  }

  const auto topology = std::make_shared<const Topology>(document);
  shard_.store.configure(topology);
  shard_.view.raise_fence(document.fence);
  shard_.view.publish(topology);
  log_info("epoch {}: {} members{}", document.epoch, document.members.size(), document.change ? ", ring changing" : "");
  buckets_changed_ = buckets_changed_ || (held && held->document().buckets != document.buckets);
  if (!std::exchange(storing_, true)) shard_.scope.spawn(store_until_done());

  const Status stored = co_await await_stored();
  const Member* const before = held ? held->document().find(shard_.self()) : nullptr;
  if (!member) retire_(before != nullptr && before->state == MemberState::leaving ? has_left() : not_a_member());
  co_return stored;
}

Task<Status> Keeper::await_stored() {
  for (const std::uint64_t epoch = shard_.view.epoch(); shard_.view.stored_epoch() < epoch;) {
    if (failure_) co_return *failure_;
    if (!shard_.peers.working(shard_.self())) co_return shard_.peers.absence(shard_.self());
    Signal look_again;
    waiting_.push_back(look_again.sender());
    shard_.loop.after(shard_.timing.tick, look_again.sender());
    co_await look_again.next();
  }
  co_return ok;
}

Task<> Keeper::store_until_done() {
  while (shard_.view.stored_epoch() < shard_.view.epoch()) {
    const auto topology = shard_.view.topology();
    failure_.reset();
    const Status stored = co_await store(topology->document());
    if (!stored) failure_ = stored.error();
    for (const Signal::Sender& waiter : std::exchange(waiting_, {})) shard_.loop.post(waiter);
    if (!stored) co_await sleep(shard_.loop, shard_.timing.poll);
  }
  storing_ = false;
}

Task<Status> Keeper::store(const Document& document) {
  const auto save = [&]() -> Status {
    TRY(raise_format(shard_.store.engine(), document.level));
    return save_meta(shard_.store.engine(), document_row, encode(document));
  };
  CO_TRY(co_await offload(shard_.loop, shard_.workers, Pool::write, save));
  // Even a flush that fails has waited for every write under the old fence, and those that succeeded can be read.
  static_cast<void>(co_await shard_.store.flush(shard_.loop));
  // A bucket changes its back end only while it is empty, but a write may have raced with that.
  if (std::exchange(buckets_changed_, false)) {
    const Status moved = co_await shard_.store.move_to_disk(shard_.loop, shard_.view.clock.never_earlier(shard_.loop));
    buckets_changed_ = buckets_changed_ || !moved;
    CO_TRY(moved);
  }
  shard_.view.mark_stored(document);
  co_return ok;
}

bool Keeper::holds_notice() { return is_notice(shard_.topology()->document(), shard_.self()); }

void Keeper::exchange_with(NodeId member) {
  if (exchanging_.insert(member).second) shard_.scope.spawn(exchange(member));
}

Task<> Keeper::exchange(NodeId member) {
  ExchangeRequest request;
  auto reply = co_await call(shard_, member, request);
  if (reply && reply->document) {
    if (!is_notice(*reply->document, member)) static_cast<void>(co_await adopt(std::move(*reply->document)));
  } else if (reply && reply->epoch < shard_.view.epoch() && !holds_notice()) {
    request.document = shard_.topology()->document();
    static_cast<void>(co_await call(shard_, member, request));
  }
  // A failure shows again in the next frame. The pause keeps a node that cannot store a document from being flooded.
  if (!reply || reply->epoch != shard_.view.epoch()) co_await sleep(shard_.loop, shard_.timing.poll / 10);
  exchanging_.erase(member);
}

Task<> Keeper::announce(std::vector<Member> members) {
  if (holds_notice()) co_return;
  const std::string body = encode_message(ExchangeRequest{shard_.topology()->document()});
  Fanout<ExchangeRequest> fanout(shard_);
  for (const Member& member : members) {
    if (member.id != shard_.self() && shard_.peers.up(member.id)) fanout.send_encoded(member.id, body);
  }
  while (fanout.outstanding() > 0) co_await fanout.next();
}

Task<Result<ExchangeRequest::Reply>> Keeper::on_exchange(const ExchangeRequest& request, const RequestHeader& header) {
  if (request.document && !is_notice(*request.document, header.from)) CO_TRY(co_await adopt(*request.document));
  const auto topology = shard_.topology();
  ExchangeRequest::Reply reply{topology->document().epoch, {}};
  if (reply.epoch > header.epoch && !holds_notice()) {
    const Document& document = topology->document();
    reply.document = document.find(header.from) != nullptr ? document : notice_to_former_member(document);
  }
  co_return reply;
}

Task<Keeper::Reports> Keeper::gather_reports() {
  Fanout<ReportRequest> fanout(shard_);
  const auto topology = shard_.topology();
  for (const Member& member : topology->document().members) {
    if (shard_.peers.up(member.id)) fanout.send(member.id, {});
  }
  Reports reports;
  while (fanout.outstanding() > 0) {
    auto arrival = co_await fanout.next();
    if (arrival.reply) reports.emplace(arrival.from, std::move(*arrival.reply));
  }
  co_return reports;
}

}  // namespace dendro
