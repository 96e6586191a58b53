#include "vnode/replica.h"

#include <mutex>

#include "base/counters.h"
#include "base/scope_exit.h"
#include "storage/store/changes.h"
#include "vnode/pull.h"

namespace dendro {
namespace {

// A read checks the fence once more when it is done, as the node may have given the keys up meanwhile.
template <class Work>
auto read_off_loop(Site& site, std::uint64_t fence, Pool pool, Work work) -> Task<decltype(work())> {
  auto result = co_await offload(site.loop, site.workers, pool, std::move(work));
  CO_TRY(site.view.check_fence(fence));
  co_return result;
}

// A set of lanes, as bits.
using Lanes = std::uint32_t;

// `change` is given the editor and the lane's number.
template <class Change>
Task<Status> edit_lane(Site& site, std::uint64_t fence, std::size_t lane, const Change& change) {
  auto edited = site.store.edit(site.loop, lane, [&](Editor& editor) -> Status {
    TRY(site.view.check_fence(fence));
    return change(editor, lane);
  });
  co_return co_await edited;
}

template <class Change>
Task<Status> edit_lanes(Site& site, std::uint64_t fence, Lanes lanes, const Change& change) {
  if (std::has_single_bit(lanes))
    co_return co_await edit_lane(site, fence, static_cast<std::size_t>(std::countr_zero(lanes)), change);
  TaskGroup<Status> group(site.scope);
  for (std::size_t lane = 0; lane < site.store.lanes(); ++lane) {
    if ((lanes >> lane & 1U) != 0) group.start(edit_lane(site, fence, lane, change));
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

  void add(Site& site, const Topology& topology, KeyView key) {
    lanes |= 1U << site.store.lane_of(key);
    foreign = foreign || !topology.owns(site.self(), key);
  }
};

// As edit_lanes, for changes that add data.
template <class Change>
Task<Status> write_lanes(Site& site, std::uint64_t fence, bool urgent, Destination to, const Change& change) {
  if (const Status room = site.store.engine().accepts_writes(); !room && !urgent) {
    co_return error(Errc::storage, "{}: {}", site.peers.name(site.self()), room.error().message);
  }
  // Counted before, so that the node never looks clean with such a key, and after, so that no handoff pass misses it.
  if (to.foreign) ++site.view.foreign_writes;
  Status status = co_await edit_lanes(site, fence, to.lanes, change);
  if (to.foreign) ++site.view.foreign_writes;
  replica_writes.add();
  if (to.foreign && status) counters::hinted_writes.add();
  co_return status;
}

Result<ReadRequest::Reply> read_items(Store& store, const ReadRequest& request) {
  ReadRequest::Reply findings;
  findings.reserve(request.items.size());
  std::size_t bytes = 0;
  for (const ReadItem& item : request.items) {
    if (request.repairs && bytes >= limits::page_bytes) break;
    TRY_ASSIGN(const Key key, Key::from_bytes(item.key));
    TRY_ASSIGN(findings.emplace_back(), store.read(key, item.inquiry));
    bytes += findings.back().bytes.size();
  }
  return findings;
}

Task<Result<ReadRequest::Reply>> read(Site& site, const ReadRequest& request, std::uint64_t fence) {
  replica_reads.add();
  if (request.items.size() == 1) {
    CO_TRY_ASSIGN(const Key key, Key::from_bytes(request.items.front().key));
    if (auto finding = site.store.peek(key, request.items.front().inquiry)) {
      CO_TRY(site.view.check_fence(fence));
      ReadRequest::Reply findings;
      findings.push_back(std::move(*finding));
      co_return findings;
    }
  }
  const Pool pool = request.items.size() == 1 ? Pool::lookup : Pool::bulk;
  // Workers can read large values faster than the loop passes them on, so what waits between the two is limited.
  std::size_t charged = 0;
  const ScopeExit refund([&] { site.view.request_bytes -= charged; });
  co_return co_await read_off_loop(site, fence, pool, [&]() -> Result<ReadRequest::Reply> {
    TRY_ASSIGN(auto findings, read_items(site.store, request));
    std::size_t bytes = 0;
    for (const Finding& finding : findings) bytes += finding.bytes.size();
    if (bytes > limits::inline_value_bytes && site.view.request_bytes > limits::replica_request_bytes / 2) {
      return error(Errc::unavailable, "a replica is busy with too many large values");
    }
    site.view.request_bytes += charged = bytes;
    return findings;
  });
}

Task<Result<ScreenRequest::Reply>> screen(Site& site, const ScreenRequest& request, std::uint64_t fence) {
  co_return co_await read_off_loop(site, fence, Pool::lookup, [&] { return site.store.screen(request.changes); });
}

Task<Result<ApplyRequest::Reply>> apply(Site& site, const ApplyRequest& request, std::uint64_t fence) {
  Destination to;
  const Topology& topology = *site.peers.topology();
  std::size_t count = 0;
  for (std::string_view rest = request.changes; !rest.empty(); ++count) {
    Change change;
    if (!take_change(rest, change)) co_return error(Errc::corrupt, "a list of changes is cut short");
    to.add(site, topology, change.key);
  }
  ApplyRequest::Reply remarks;
  std::mutex remarks_mutex;
  const auto merge = [&](Editor& editor, std::size_t lane) {
    std::vector<std::string> said;
    Status merged = for_each_few(request.changes, site.store.in_lane(lane),
                                 [&](std::span<const Change> few) { return editor.merge(few, said); });
    if (!merged && count > 1) merged = Error{Errc::unknown, merged.error().message};
    const std::scoped_lock lock(remarks_mutex);
    std::ranges::move(said, std::back_inserter(remarks));
    return merged;
  };
  CO_TRY(co_await write_lanes(site, fence, request.urgent, to, merge));
  co_return remarks;
}

Task<Result<UpdateRequest::Reply>> update(Site& site, const UpdateRequest& request, std::uint64_t fence) {
  Destination to;
  to.add(site, *site.peers.topology(), request.key);
  std::string copy;
  const auto order = [&](Editor& editor, std::size_t /*lane*/) -> Status {
    TRY_ASSIGN(copy, editor.update(request.key, request.change));
    return ok;
  };
  CO_TRY(co_await write_lanes(site, fence, request.urgent, to, order));
  co_return copy;
}

Task<Result<DropRequest::Reply>> drop(Site& site, const DropRequest& request, std::uint64_t fence) {
  Destination from;
  for (const KeyDigest& entry : request.entries) from.add(site, *site.peers.topology(), entry.key);
  std::atomic<std::uint64_t> dropped = 0;
  const auto forget = [&](Editor& editor, std::size_t lane) -> Status {
    for (const auto& [key, digest] : request.entries) {
      if (site.store.lane_of(key) != lane) continue;
      TRY_ASSIGN(const bool gone, editor.drop(key, digest));
      dropped += gone ? 1 : 0;
    }
    return ok;
  };
  CO_TRY(co_await edit_lanes(site, fence, from.lanes, forget));
  co_return dropped.load();
}

Task<Result<Page>> scan(Site& site, const ScanRequest& request, std::uint64_t fence) {
  co_return co_await read_off_loop(site, fence, Pool::bulk, [&] { return scan_page(site.store, request.page); });
}

// A coordinator that is behind may not know that its index has been dropped, and is losing its entries.
Task<Result<Page>> scan_for(Site& site, const ScanRequest& request, RequestHeader header) {
  CO_TRY_ASSIGN(Page page, co_await scan(site, request, header.fence));
  if (!request.page.index.empty() && header.epoch < site.view.epoch())
    co_return error(Errc::stale_epoch, "the indexes may have changed");
  co_return page;
}

Task<Result<ReindexRequest::Reply>> reindex(Site& site, const ReindexRequest& request, std::uint64_t fence) {
  constexpr std::uint32_t keys_per_commit = 256;
  if (site.view.epoch() < request.epoch) co_return error(Errc::stale_epoch, "a node has yet to learn of the indexes");
  const ScanRequest all{{.bucket = request.bucket,
                         .from = request.from,
                         .ask = Ask::digest,
                         .roles = std::string(limits::partitions_min, static_cast<char>(ScanRole::witness)),
                         .entries_max = keys_per_commit}};
  CO_TRY_ASSIGN(Page page, co_await scan(site, all, fence));
  std::vector<Key> keys;
  Destination to;
  for (const PageEntry& entry : page.entries) {
    CO_TRY_ASSIGN(keys.emplace_back(), Key::make(request.bucket.type, request.bucket.name, entry.name));
    to.add(site, *site.peers.topology(), keys.back());
  }
  const auto refresh = [&](Editor& editor, std::size_t lane) -> Status {
    for (const Key& key : keys) {
      if (site.store.lane_of(key) == lane) TRY(editor.refresh(key));
    }
    return ok;
  };
  CO_TRY(site.store.engine().accepts_writes());
  CO_TRY(co_await edit_lanes(site, fence, to.lanes, refresh));
  co_return std::move(page.next);
}

Task<Result<KeyPage>> list(Site& site, const ListRequest& request, std::uint64_t fence) {
  const auto topology = site.topology();
  const auto wanted = [&](const Key& key) {
    if (request.target_n_val == 0) return topology->reading().n_val(key.prefix()) == request.n_val;
    return topology->target() != nullptr && topology->current().n_val(key.prefix()) == request.n_val &&
           topology->target()->n_val(key.prefix()) == request.target_n_val;
  };
  co_return co_await read_off_loop(site, fence, Pool::bulk,
                                   [&] { return site.store.list(request.arcs, request.resume, wanted); });
}

Task<Result<BucketsRequest::Reply>> buckets(Site& site, const BucketsRequest& request, std::uint64_t fence) {
  co_return co_await read_off_loop(site, fence, Pool::bulk, [&] { return bucket_page(site.store, request.range); });
}

// Whether the reply is taken to mean that the node has all that it ever acknowledged.
template <class Message>
bool vouches(const Message& message) {
  if constexpr (std::same_as<Message, ListRequest>) {
    return message.target_n_val != 0;
  } else if constexpr (requires { message.repairs; }) {
    return !message.repairs;
  } else {
    return !std::same_as<Message, PullRequest>;
  }
}

template <class Reply>
Task<Result<Reply>> refuse_while_rebuilding(Site& site) {
  co_return error(Errc::unavailable, "{} is rebuilding after damage to its disk", site.peers.name(site.self()));
}

// A handler takes the fence, or the whole header.
template <class Message, class Sent>
void serve_with(Site& site, Task<Result<typename Message::Reply>> (*handler)(Site&, const Message&, Sent)) {
  serve<Message>(site, [&site, handler](const Message& message, const RequestHeader& header) {
    if (site.view.rebuilding && vouches(message)) return refuse_while_rebuilding<typename Message::Reply>(site);
    if constexpr (std::same_as<Sent, RequestHeader>) {
      return handler(site, message, header);
    } else {
      return handler(site, message, header.fence);
    }
  });
}

}  // namespace

Counter replica_reads("dendro_replica_reads_total", "Requests to read that this node served as a replica");
Counter replica_writes("dendro_replica_writes_total", "Requests to write that this node served as a replica");

void serve_replica(Site& site) {
  serve_with<ReadRequest>(site, read);
  serve_with<ScreenRequest>(site, screen);
  serve_with<ApplyRequest>(site, apply);
  serve_with<UpdateRequest>(site, update);
  serve_with<DropRequest>(site, drop);
  serve_with<ScanRequest>(site, scan_for);
  serve_with<ReindexRequest>(site, reindex);
  serve_with<ListRequest>(site, list);
  serve_with<BucketsRequest>(site, buckets);
  serve_with<PullRequest>(site, pull);
}

}  // namespace dendro
