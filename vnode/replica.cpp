#include "vnode/replica.h"

#include <mutex>

#include "base/counters.h"
#include "base/scope_exit.h"
#include "storage/store/changes.h"
#include "vnode/key_pulls.h"
#include "vnode/pull.h"

namespace dendro {
namespace {

// A read checks the fence once more when it is done, as the node may have given the keys up meanwhile.
template <class Work>
auto read_off_loop(Shard& shard, std::uint64_t fence, Pool pool, Work work) -> Task<decltype(work())> {
  auto result = co_await offload(shard.loop, shard.workers, pool, std::move(work));
  CO_TRY(shard.view.check_fence(fence));
  co_return result;
}

// A set of lanes, as bits.
using Lanes = std::uint32_t;

// `change` is given the editor and the lane's number. The fence is checked on the lane, as it may have been raised
// while the edit waited there: see ClusterView::raise_fence.
template <class Change>
Task<Status> edit_lane(Shard& shard, std::uint64_t fence, std::size_t lane, const Change& change) {
  auto edited =
      shard.store.edit(shard.loop, lane, shard.view.clock.never_earlier(shard.loop), [&](Editor& editor) -> Status {
        TRY(shard.view.check_fence(fence));
        return change(editor, lane);
      });
  co_return co_await edited;
}

template <class Change>
Task<Status> edit_lanes(Shard& shard, std::uint64_t fence, Lanes lanes, const Change& change) {
  if (std::has_single_bit(lanes))
    co_return co_await edit_lane(shard, fence, static_cast<std::size_t>(std::countr_zero(lanes)), change);
  TaskGroup<Status> group(shard.scope);
  for (std::size_t lane = 0; lane < shard.store.lanes(); ++lane) {
    if ((lanes >> lane & 1U) != 0) group.start(edit_lane(shard, fence, lane, change));
  }
  Status outcome = ok;
  while (group.running() > 0) {
    const Status status = co_await group.next();
    if (!status) outcome = error(Errc::unknown, "{}", status.error().message);
  }
  co_return outcome;
}

// Where the keys of a write go.
struct Destination {
  Lanes lanes = 0;
  bool foreign = false;

  void add(Shard& shard, const Topology& topology, KeyView key) {
    lanes |= 1U << shard.store.lane_of(key);
    foreign = foreign || !topology.owns(shard.self(), key);
  }
};

// As edit_lanes, for changes that add data.
template <class Change>
Task<Status> write_lanes(Shard& shard, std::uint64_t fence, bool urgent, Destination to, const Change& change) {
  if (const Status room = shard.store.engine().accepts_writes(); !room && !urgent) {
    co_return error(Errc::storage, "{}: {}", shard.peers.name(shard.self()), room.error().message);
  }
  // The writes that wait on the lanes could together fill the reserve.
  const auto if_still_room = [&](Editor& editor, std::size_t lane) -> Status {
    if (!urgent) TRY(shard.store.engine().accepts_writes());
    return change(editor, lane);
  };
  // Counted before, so that the node never looks clean with such a key, and after, so that no handoff pass misses it.
  if (to.foreign) ++shard.view.foreign_writes;
  Status status = co_await edit_lanes(shard, fence, to.lanes, if_still_room);
  if (to.foreign) ++shard.view.foreign_writes;
  replica_writes.add();
  if (to.foreign && status) counters::hinted_writes.add();
  co_return status;
}

Result<ReadRequest::Reply> read_items(Store& store, const ReadRequest& request) {
  ReadRequest::Reply results;
  results.reserve(request.items.size());
  std::size_t bytes = 0;
  for (const ReadItem& item : request.items) {
    if (request.repairs && bytes >= limits::page_bytes) break;
    TRY_ASSIGN(const Key key, Key::from_bytes(item.key));
    TRY_ASSIGN(results.emplace_back(), store.read(key, item.inquiry));
    bytes += results.back().bytes.size();
  }
  return results;
}

Task<Result<ReadRequest::Reply>> read(Shard& shard, const ReadRequest& request, std::uint64_t fence) {
  replica_reads.add();
  if (request.items.size() == 1) {
    CO_TRY_ASSIGN(const Key key, Key::from_bytes(request.items.front().key));
    if (auto result = shard.store.peek(key, request.items.front().inquiry)) {
      CO_TRY(shard.view.check_fence(fence));
      ReadRequest::Reply results;
      results.push_back(std::move(*result));
      co_return results;
    }
  }
  const Pool pool = request.items.size() == 1 ? Pool::read : Pool::scan;
  // Workers can read large values faster than the loop passes them on, so what waits between the two is limited.
  std::size_t charged = 0;
  const ScopeExit refund([&] { shard.view.request_bytes -= charged; });
  co_return co_await read_off_loop(shard, fence, pool, [&]() -> Result<ReadRequest::Reply> {
    TRY_ASSIGN(auto results, read_items(shard.store, request));
    std::size_t bytes = 0;
    for (const ReadResult& result : results) bytes += result.bytes.size();
    if (bytes > limits::inline_value_bytes && shard.view.request_bytes > limits::replica_request_bytes / 2) {
      return error(Errc::unavailable, "a replica is busy with too many large values");
    }
    charged = bytes;
    shard.view.request_bytes += charged;
    return results;
  });
}

Task<Result<ScreenRequest::Reply>> screen(Shard& shard, const ScreenRequest& request, std::uint64_t fence) {
  co_return co_await read_off_loop(shard, fence, Pool::read, [&] { return shard.store.screen(request.changes); });
}

// Returns how many there are.
Result<std::size_t> add_changes(Shard& shard, std::string_view changes, Destination& to) {
  const Topology& topology = *shard.peers.topology();
  std::size_t count = 0;
  for (Change change; !changes.empty(); ++count) {
    if (!take_change(changes, change)) return error(Errc::corrupt, "a list of changes is cut short");
    to.add(shard, topology, change.key);
  }
  return count;
}

Task<Result<ApplyRequest::Reply>> apply(Shard& shard, const ApplyRequest& request, std::uint64_t fence) {
  Destination to;
  CO_TRY_ASSIGN(const std::size_t count, add_changes(shard, request.changes, to));
  ApplyRequest::Reply remarks;
  std::mutex remarks_mutex;
  const auto merge = [&](Editor& editor, std::size_t lane) {
    std::vector<std::string> said;
    Status merged = for_each_few(request.changes, shard.store.in_lane(lane),
                                 [&](std::span<const Change> few) { return editor.merge(few, said); });
    // The changes before the one that failed have been made.
    if (!merged && count > 1) merged = Error{Errc::unknown, merged.error().message};
    const std::scoped_lock lock(remarks_mutex);
    std::ranges::move(said, std::back_inserter(remarks));
    return merged;
  };
  CO_TRY(co_await write_lanes(shard, fence, request.urgent, to, merge));
  co_return remarks;
}

Task<Result<OrderedCopies>> order_one(Shard& shard, const UpdateRequest& request, std::uint64_t fence, bool may_hurry) {
  Destination to;
  to.add(shard, *shard.peers.topology(), request.key);
  OrderedCopies reply{Items<std::string>(1)};
  Issuer issuer = shard.view.issuer();
  const auto order = [&](Editor& editor, std::size_t /*lane*/) -> Status {
    TRY_ASSIGN(reply.copies.front(), editor.update(request.key, request.change, issuer));
    // A foreign key must be stored by the time that its write is counted.
    if (may_hurry && !to.foreign && reply.copies.front().size() <= limits::inline_value_bytes)
      reply.synced = !editor.answer_early();
    return ok;
  };
  Status ordered = co_await write_lanes(shard, fence, request.urgent, to, order);
  if (!ordered && ordered.error().cause == Cause::past_unchecked) {
    const bool from_all = co_await gather_on(shard, request.key, shard.self());
    issuer.past = from_all ? Issuer::Past::whole : Issuer::Past::in_doubt;
    ordered = co_await write_lanes(shard, fence, request.urgent, to, order);
  }
  CO_TRY(ordered);
  co_return reply;
}

Task<Result<UpdateRequest::Reply>> update(Shard& shard, const UpdateRequest& request, std::uint64_t fence) {
  CO_TRY_ASSIGN(OrderedCopies reply, co_await order_one(shard, request, fence, false));
  co_return std::move(reply.copies.front());
}

Task<Result<OrderedCopies>> order_all(Shard& shard, const OrderRequest& request, std::uint64_t fence) {
  Change first;
  if (std::string_view rest = request.changes; take_change(rest, first) && rest.empty()) {
    CO_TRY_ASSIGN(Key key, first.checked_key());
    const UpdateRequest only{std::move(key), first.copy, request.urgent};
    co_return co_await order_one(shard, only, fence, shard.peers.topology()->document().members.size() > 1);
  }
  Destination to;
  CO_TRY_ASSIGN(const std::size_t count, add_changes(shard, request.changes, to));
  OrderedCopies reply{Items<std::string>(count)};
  const Issuer issuer = shard.view.issuer();
  std::atomic<std::size_t> bytes = 0;
  const auto order = [&](Editor& editor, std::size_t lane) {
    return for_each_few(request.changes, shard.store.in_lane(lane), [&](std::span<const Change> few) {
      for (const Change& change : few) {
        const auto key = change.checked_key();
        // A small change can give a large copy, if the key has siblings.
        if (!key || bytes >= limits::commit_bytes) continue;
        if (auto copy = editor.update(*key, change.copy, issuer)) reply.copies[change.index] = std::move(*copy);
        bytes += reply.copies[change.index].size();
      }
      return Status(ok);
    });
  };
  CO_TRY(co_await write_lanes(shard, fence, request.urgent, to, order));
  co_return reply;
}

Task<Result<DropRequest::Reply>> drop(Shard& shard, const DropRequest& request, std::uint64_t fence) {
  Destination from;
  for (const KeyDigest& entry : request.entries) from.add(shard, *shard.peers.topology(), entry.key);
  std::atomic<std::uint64_t> dropped = 0;
  const auto forget = [&](Editor& editor, std::size_t lane) -> Status {
    for (const auto& [key, digest] : request.entries) {
      if (shard.store.lane_of(key) != lane) continue;
      TRY_ASSIGN(const bool gone, editor.drop(key, digest));
      dropped += gone ? 1 : 0;
    }
    return ok;
  };
  CO_TRY(co_await edit_lanes(shard, fence, from.lanes, forget));
  co_return dropped.load();
}

Task<Result<Page>> scan(Shard& shard, const ScanRequest& request, std::uint64_t fence) {
  co_return co_await read_off_loop(shard, fence, Pool::scan, [&] { return scan_page(shard.store, request.page); });
}

// A coordinator that is behind may not know that its index has been dropped, and is losing its entries.
Task<Result<Page>> scan_for(Shard& shard, const ScanRequest& request, RequestHeader header) {
  CO_TRY_ASSIGN(Page page, co_await scan(shard, request, header.fence));
  if (!request.page.index.empty() && header.epoch < shard.view.epoch())
    co_return error(Errc::stale_epoch, "the indexes may have changed");
  co_return page;
}

Task<Result<CataloguePage>> list_series(Shard& shard, const CatalogueRequest& request, std::uint64_t fence) {
  co_return co_await read_off_loop(shard, fence, Pool::scan,
                                   [&] { return catalogue_page(shard.store, request.question); });
}

Task<Result<ReindexRequest::Reply>> reindex(Shard& shard, const ReindexRequest& request, std::uint64_t fence) {
  constexpr std::uint32_t keys_per_commit = 256;
  if (shard.view.stored_epoch() < request.epoch)
    co_return error(Errc::stale_epoch, "a node has yet to learn of the indexes");
  const ScanRequest all{{.bucket = request.bucket,
                         .from = request.from,
                         .ask = Ask::digest,
                         .roles = std::string(limits::partitions_min, static_cast<char>(ScanRole::witness)),
                         .entries_max = keys_per_commit}};
  CO_TRY_ASSIGN(Page page, co_await scan(shard, all, fence));
  std::vector<Key> keys;
  Destination to;
  for (const PageEntry& entry : page.entries) {
    CO_TRY_ASSIGN(keys.emplace_back(), Key::make(request.bucket.type, request.bucket.name, entry.name));
    to.add(shard, *shard.peers.topology(), keys.back());
  }
  const auto refresh = [&](Editor& editor, std::size_t lane) -> Status {
    for (const Key& key : keys) {
      if (shard.store.lane_of(key) == lane) TRY(editor.refresh(key));
    }
    return ok;
  };
  CO_TRY(shard.store.engine().accepts_writes());
  CO_TRY(co_await edit_lanes(shard, fence, to.lanes, refresh));
  co_return std::move(page.next);
}

Task<Result<KeyPage>> list(Shard& shard, const ListRequest& request, std::uint64_t fence) {
  const auto topology = shard.topology();
  const auto wanted = [&](const Key& key) {
    if (request.target_n_val == 0) return topology->reading().n_val(key.prefix()) == request.n_val;
    return topology->target() != nullptr && topology->current().n_val(key.prefix()) == request.n_val &&
           topology->target()->n_val(key.prefix()) == request.target_n_val;
  };
  co_return co_await read_off_loop(shard, fence, Pool::scan,
                                   [&] { return shard.store.list(request.arcs, request.resume, wanted); });
}

Task<Result<BucketsRequest::Reply>> buckets(Shard& shard, const BucketsRequest& request, std::uint64_t fence) {
  co_return co_await read_off_loop(shard, fence, Pool::scan, [&] { return bucket_page(shard.store, request.range); });
}

// Whether the reply is taken to mean that the node has all that it ever acknowledged.
template <class Message>
bool counts_toward_quorum(const Message& message) {
  if constexpr (std::same_as<Message, ListRequest>) {
    return message.target_n_val != 0;
  } else if constexpr (requires { message.repairs; }) {
    return !message.repairs;
  } else {
    return !std::same_as<Message, PullRequest>;
  }
}

template <class Reply>
Task<Result<Reply>> refuse_while_rebuilding(Shard& shard) {
  co_return error(Errc::unavailable, "{} is rebuilding after damage to its disk", shard.peers.name(shard.self()));
}

// A handler takes the fence, or the whole header.
template <class Message, class Sent>
void serve_with(Shard& shard, Task<Result<typename Message::Reply>> (*handler)(Shard&, const Message&, Sent)) {
  serve<Message>(shard, [&shard, handler](const Message& message, const RequestHeader& header) {
    if (shard.view.rebuilding && counts_toward_quorum(message))
      return refuse_while_rebuilding<typename Message::Reply>(shard);
    if constexpr (std::same_as<Sent, RequestHeader>) {
      return handler(shard, message, header);
    } else {
      return handler(shard, message, header.fence);
    }
  });
}

}  // namespace

Counter replica_reads("dendro_replica_reads_total", "Requests to read that this node served as a replica");
Counter replica_writes("dendro_replica_writes_total", "Requests to write that this node served as a replica");

void serve_replica(Shard& shard) {
  serve_with<ReadRequest>(shard, read);
  serve_with<ScreenRequest>(shard, screen);
  serve_with<ApplyRequest>(shard, apply);
  serve_with<UpdateRequest>(shard, update);
  serve_with<OrderRequest>(shard, order_all);
  serve_with<DropRequest>(shard, drop);
  serve_with<ScanRequest>(shard, scan_for);
  serve_with<CatalogueRequest>(shard, list_series);
  serve_with<ReindexRequest>(shard, reindex);
  serve_with<ListRequest>(shard, list);
  serve_with<BucketsRequest>(shard, buckets);
  serve_with<PullRequest>(shard, pull);
}

}  // namespace dendro
