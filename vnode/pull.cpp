#include "vnode/pull.h"

#include <deque>

#include "storage/store/changes.h"

namespace dendro {
namespace {

constexpr std::size_t keys_per_round = 256;

// A value that differs from the source's.
struct Lacking {
  std::uint32_t entry = 0;
  std::string outline;
  std::string resume;
};

Result<std::deque<Lacking>> find_lacking(Store& store, const std::vector<KeyDigest>& entries, std::uint32_t end) {
  std::deque<Lacking> lacking;
  for (std::uint32_t i = 0; i < end; ++i) {
    if (entries[i].digest == 0) continue;
    TRY_ASSIGN(ReadResult mine, store.read(entries[i].key, {}));
    if (mine.digest == entries[i].digest) continue;
    if (mine.digest != 0) {
      TRY_ASSIGN(mine, store.read(entries[i].key, {Ask::outline, {}, {}}));
    }
    lacking.push_back({i, std::move(mine.bytes), {}});
  }
  return lacking;
}

// Fetches and merges one page of copies. Leaves in `lacking` the values that need more, and returns the bytes.
Task<Result<std::uint64_t>> pull_page(Shard& shard, const PullRequest& request, std::uint64_t fence,
                                      std::deque<Lacking>& lacking) {
  ReadRequest fetch{.repairs = true};
  for (const Lacking& value : lacking) {
    fetch.items.push_back({request.entries[value.entry].key.bytes(), {Ask::extract, value.outline, value.resume}});
  }
  CO_TRY_ASSIGN(const auto copies, co_await call(shard, request.source, fetch, fence));
  if (copies.empty() || copies.size() > lacking.size())
    co_return error(Errc::corrupt, "a node sent other copies than asked");

  ByteBuffer changes;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < copies.size(); ++i) {
    if (copies[i].digest != 0) append_change(changes, request.entries[lacking[i].entry].key, copies[i].bytes);
    bytes += copies[i].bytes.size();
    lacking[i].resume = copies[i].resume;
  }
  const ApplyRequest merge{.changes = {changes.data(), changes.size()}, .urgent = request.urgent, .repairs = true};
  CO_TRY(co_await call(shard, shard.self(), merge, fence));
  const auto fetched_end = lacking.begin() + static_cast<std::ptrdiff_t>(copies.size());
  lacking.erase(std::remove_if(lacking.begin(), fetched_end, [](const Lacking& value) { return value.resume.empty(); }),
                fetched_end);
  co_return bytes;
}

// Leaves in the request the values that this node holds and that are dead at the source.
Task<Status> keep_deletions(Shard& shard, PullRequest& request, std::uint64_t fence) {
  const auto count = static_cast<std::uint32_t>(request.entries.size());
  CO_TRY_ASSIGN(auto lacking, co_await offload(shard.loop, shard.workers, Pool::scan,
                                               [&] { return find_lacking(shard.store, request.entries, count); }));
  std::erase_if(lacking, [](const Lacking& value) { return value.outline.empty(); });
  ReadRequest ask{.repairs = true};
  for (const Lacking& value : lacking) ask.items.push_back({request.entries[value.entry].key.bytes(), {Ask::live}});
  CO_TRY_ASSIGN(const auto answers, co_await call(shard, request.source, ask, fence));
  std::vector<KeyDigest> dead;
  for (std::size_t i = 0; i < std::min(answers.size(), lacking.size()); ++i) {
    if (answers[i].bytes.empty()) dead.push_back(request.entries[lacking[i].entry]);
  }
  request.entries = std::move(dead);
  co_return ok;
}

}  // namespace

Task<Result<PullProgress>> pull(Shard& shard, const PullRequest& request, std::uint64_t fence) {
  const auto end = static_cast<std::uint32_t>(std::min(request.entries.size(), keys_per_round));
  const Pool pool = end == 1 ? Pool::read : Pool::scan;
  CO_TRY_ASSIGN(auto lacking, co_await offload(shard.loop, shard.workers, pool,
                                               [&] { return find_lacking(shard.store, request.entries, end); }));
  // Success promises that the values are durable here, but an equal digest may be that of readings whose journal entry
  // is not synced yet.
  if (lacking.size() < end) CO_TRY(co_await shard.store.flush(shard.loop));
  PullProgress progress;
  // It does not stop within a value, because the place to resume at is not part of the progress that it reports.
  while (!lacking.empty() && (progress.bytes < limits::pull_bytes || !lacking.front().resume.empty())) {
    CO_TRY_ASSIGN(const std::uint64_t bytes, co_await pull_page(shard, request, fence, lacking));
    progress.bytes += bytes;
  }
  CO_TRY(shard.view.check_fence(fence));
  progress.done = lacking.empty() ? end : lacking.front().entry;
  co_return progress;
}

Task<Result<std::uint64_t>> catch_up(Shard& shard, NodeId target, PullRequest request, std::uint64_t fence) {
  std::uint64_t bytes = 0;
  while (!request.entries.empty()) {
    CO_TRY_ASSIGN(const PullProgress progress, co_await call(shard, target, request, fence));
    const std::size_t done = std::min<std::size_t>(progress.done, request.entries.size());
    request.entries.erase(request.entries.begin(), request.entries.begin() + static_cast<std::ptrdiff_t>(done));
    bytes += progress.bytes;
    if (!request.urgent && progress.bytes > 0) {
      co_await sleep(shard.loop, time_to_move(progress.bytes, limits::background_bytes_per_second));
    }
  }
  co_return bytes;
}

std::map<NodeId, std::vector<Arc>> shared_arcs(const Placement& ring, std::uint8_t n_val, NodeId self) {
  std::map<NodeId, std::vector<Arc>> shared;
  for (std::uint32_t partition = 0; partition < ring.partitions(); ++partition) {
    const Arc arc = Arc::of_partition(partition, ring.partitions());
    const Replicas replicas = ring.replicas(arc.first_point(), n_val);
    for (const NodeId node : replicas) {
      if (node != self && contains(replicas, self)) shared[node].push_back(arc);
    }
  }
  return shared;
}

Task<Status> catch_up_on_arcs(Shard& shard, NodeId source, ListRequest listing, std::uint64_t fence,
                              std::uint64_t& bytes, Catching what, Rest rest) {
  do {
    const Duration begun = shard.loop.now();
    CO_TRY_ASSIGN(KeyPage page, co_await call(shard, source, listing, fence));
    PullRequest request{.source = source, .entries = std::move(page.entries), .urgent = what == Catching::deletions};
    if (what == Catching::deletions) CO_TRY(co_await keep_deletions(shard, request, fence));
    CO_TRY_ASSIGN(const std::uint64_t moved, co_await catch_up(shard, shard.self(), std::move(request), fence));
    bytes += moved;
    listing.resume = std::move(page.resume);
    if (rest != nullptr) co_await rest(shard, shard.loop.now() - begun);
  } while (!listing.resume.empty());
  co_return ok;
}

}  // namespace dendro
