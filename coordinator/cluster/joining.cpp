#include "coordinator/cluster/joining.h"

#include "ring/placement/changes.h"

namespace dendro {
namespace {

Task<Result<std::string>> call_address(Shard& shard, const std::string& address, MessageType type, std::string body) {
  Inbox<Result<std::string>> replies;
  shard.peers.call(address, type, body, [deliver = replies.sender()](const Result<std::string_view>& reply) {
    deliver(reply ? Result<std::string>(std::string(*reply)) : reply.error());
  });
  co_return co_await replies.next();
}

// Sets `epoch` to the cluster's, if it tells.
Task<Result<Document>> ask_to_join(Shard& shard, const NodeOptions& options, std::uint64_t& epoch) {
  CO_TRY_ASSIGN(const std::string answer, co_await call_address(shard, options.join, MessageType::ping, std::string()));
  JoinRequest request{{shard.self(), options.address, options.zone}};
  const auto pulse = decode<Pulse>(answer, "answer to a ping");
  if (pulse && std::min(pulse->level, options.level) > first_level) {
    request.level = options.level;
    request.epoch = epoch = pulse->epoch;
  }
  CO_TRY_ASSIGN(const std::string reply,
                co_await call_address(shard, options.join, MessageType::join, encode_message(request)));
  auto document = decode<Document>(reply, "reply from another node");
  co_return document;
}

}  // namespace

Task<Status> join_cluster(Shard& shard, Keeper& keeper, const NodeOptions& options) {
  Duration deadline = shard.loop.now() + shard.timing.join;
  for (std::uint64_t epoch = 0;;) {
    const std::uint64_t before = epoch;
    Result<Document> document = co_await ask_to_join(shard, options, epoch);
    if (document) co_return co_await keeper.adopt(std::move(*document));
    if (epoch != before) deadline = shard.loop.now() + shard.timing.join;  // Others have joined first.
    const Error& failure = document.error();
    // The level may have risen since the pulse.
    const bool passing = failure.code == Errc::unavailable || failure.code == Errc::unknown ||
                         (failure.code == Errc::too_new && epoch == 0 && options.level > first_level);
    if (!passing || shard.loop.now() >= deadline)
      co_return error(failure.code, "cannot join the cluster at {}: {}", options.join, failure.message);
    co_await sleep(shard.loop, shard.timing.poll);
  }
}

Status admit_newcomer(Document& document, const JoinRequest& request) {
  if (request.level < document.level) {
    return error(Errc::too_new,
                 "the cluster is at format level {}, and this node's release knows only up to {}: upgrade it",
                 document.level, request.level);
  }
  const bool outdated = document.level > first_level && request.epoch + 1 != document.epoch;
  if (outdated && document.find(request.newcomer.id) == nullptr)
    return error(Errc::unavailable, "the cluster has changed since the node asked");
  return stage_join(document, request.newcomer);
}

}  // namespace dendro
