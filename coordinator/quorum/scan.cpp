#include "coordinator/quorum/scan.h"

#include <algorithm>
#include <map>

#include "coordinator/quorum/attempts.h"
#include "coordinator/quorum/quorum_plan.h"
#include "coordinator/quorum/read.h"

namespace dendro {
namespace {

constexpr std::size_t disputes_per_read = 16;
constexpr std::size_t small_disputes_per_read = 256;  // Where the answers are known to be small.

// Those that answer must be a majority of every set of replicas.
Task<Status> add_buckets(Shard& shard, const BucketRange& range, const Attempts& attempts,
                         std::set<std::string>& names) {
  const auto topology = shard.topology();
  Fanout<BucketsRequest> fanout(shard, topology->fence());
  for (const Member& member : topology->document().members) {
    if (attempts.may_ask(member.id)) fanout.send(member.id, {range});
  }
  std::set<NodeId> heard;
  Error failure = error(Errc::unavailable, "too many nodes are down to list the buckets");
  while (fanout.outstanding() > 0) {
    const auto arrival = co_await fanout.next();
    if (!arrival.reply) {
      failure = arrival.reply.error();
      continue;
    }
    heard.insert(arrival.from);
    names.insert(arrival.reply->begin(), arrival.reply->end());
  }
  const Placement& ring = topology->reading();
  const std::set<std::uint8_t> n_vals = topology->n_vals_in(range.type);
  for (std::uint32_t partition = 0; partition < ring.partitions(); ++partition) {
    for (const std::uint8_t n_val : n_vals) {
      const Replicas replicas = ring.replicas(start_of_partition(partition, ring.partitions()), n_val);
      const auto count =
          std::count_if(replicas.begin(), replicas.end(), [&](NodeId node) { return heard.contains(node); });
      if (static_cast<std::size_t>(count) < majority_of(replicas.size())) co_return failure;
    }
  }
  co_return ok;
}

}  // namespace

Task<Result<std::vector<std::string>>> list_buckets(Shard& shard, const BucketRange& range) {
  std::set<std::string> names;
  for (Attempts attempts(shard);;) {
    const Status listed = co_await add_buckets(shard, range, attempts, names);
    if (listed) break;
    const bool again = co_await attempts.again(listed.error());
    if (!again) co_return attempts.verdict(listed.error());
  }
  std::vector<std::string> first(names.begin(), names.end());
  first.resize(std::min<std::size_t>(first.size(), range.names_max));
  co_return first;
}

Task<Result<std::set<BucketId>>> list_buckets(Shard& shard) {
  std::set<std::string> types{std::string(default_type), std::string(sensors_type)};
  for (const auto& [bucket, props] : shard.peers.topology()->document().buckets) types.insert(bucket.type);
  std::set<BucketId> buckets;
  for (const std::string& type : types) {
    for (BucketRange range{type, {}, {}, limits::page_entries};;) {
      CO_TRY_ASSIGN(const auto names, co_await list_buckets(shard, range));
      for (const std::string& name : names) buckets.insert({type, name});
      if (names.size() < range.names_max) break;
      range.from = names.back() + '\0';
    }
  }
  co_return buckets;
}

Task<Result<ScanPlan>> plan_scan(Shard& shard, const ScanSpec& spec, const std::vector<NodeId>& shunned,
                                 const Attempts& attempts) {
  const std::string bucket = Key::bucket_prefix(spec.bucket.type, spec.bucket.name);
  const std::size_t partitions = shard.topology()->reading().partitions();
  std::vector<bool> wanted(partitions, spec.points.empty());
  for (const std::uint64_t point : spec.points) wanted[partition_of(point, partitions)] = true;
  std::vector<std::uint64_t> points;  // One in each partition.
  for (std::uint32_t partition = 0; partition < partitions; ++partition) {
    if (wanted[partition]) points.push_back(start_of_partition(partition, partitions));
  }
  CO_TRY_ASSIGN(const QuorumPlan quorum,
                co_await plan_quorum(shard, bucket, points, spec.quorums, Access::read, attempts));
  if (quorum.topology->reading().partitions() != partitions) co_return error(Errc::stale_epoch, "the ring is changing");

  // One order for all partitions involves the fewest nodes. This node comes first, and the rest differ by coordinator.
  const auto rank = [&](NodeId node) {
    return std::tuple(std::ranges::count(shunned, node), !shard.peers.well(node),
                      static_cast<std::uint64_t>(node) ^ static_cast<std::uint64_t>(shard.self()));
  };
  // A sloppy quorum with pr has a second need in each partition, for primaries. The first few nodes by rank may be
  // stand-ins, so then all the nodes are asked.
  const bool needs_primaries = quorum.needs.size() > points.size();
  ScanPlan plan{.fence = quorum.topology->fence(), .quorums = std::vector<std::size_t>(partitions)};
  for (std::size_t index = 0; index < points.size(); ++index) {
    const std::uint32_t partition = partition_of(points[index], partitions);
    Need need = quorum.need_of(index);
    if (needs_primaries) need.count = need.nodes.size();
    std::sort(need.nodes.begin(), need.nodes.end(), [&](NodeId a, NodeId b) { return rank(a) < rank(b); });
    for (std::size_t i = 0; i < need.count; ++i) {
      std::string& own =
          plan.roles.try_emplace(need.nodes[i], partitions, static_cast<char>(ScanRole::none)).first->second;
      own[partition] = static_cast<char>(i == 0 ? ScanRole::answerer : ScanRole::witness);
    }
    plan.quorums[partition] = need.count;
  }
  co_return plan;
}

Result<TermAndName> Scan::split(std::string_view name) const {
  return spec_.index.empty() ? TermAndName{{}, name} : split_index_place(name);
}

Task<Result<std::vector<Found>>> Scan::next() {
  std::vector<Found> found;
  while (found.empty() && (!merged_.empty() || !finished_)) {
    for (Attempts attempts(coordinator_); merged_.empty() && !finished_;) {
      if (spec_.abandoned && spec_.abandoned()) co_return error(Errc::unavailable, "the client is gone");
      const Status merged = co_await merge_pages(attempts);
      if (merged) break;
      sources_.clear();
      const bool again = co_await attempts.again(merged.error());
      if (!again) co_return attempts.verdict(merged.error());
    }
    if (!merged_.empty() && merged_.front().disputed) CO_TRY(co_await settle_disputes());
    found.reserve(merged_.size());
    while (!merged_.empty() && !merged_.front().disputed) {
      Merged& front = merged_.front();
      if (!front.result.bytes.empty() && (!spec_.wanted || spec_.wanted(front.name))) {
        CO_TRY_ASSIGN(TermAndName entry, split(front.name));
        const bool last_use = spec_.index.empty() && front.result.resume.empty();
        found.push_back({last_use ? std::move(front.name) : std::string(entry.name), std::move(front.result.bytes),
                         std::move(entry.term)});
      }
      // The rest of a long answer is read by quorum, as a disputed key is.
      front.disputed = !front.result.resume.empty();
      if (!front.disputed) merged_.pop_front();
    }
  }
  co_return found;
}

Task<Status> Scan::plan(const Attempts& attempts) {
  CO_TRY_ASSIGN(ScanPlan planned, co_await plan_scan(coordinator_, spec_, shunned_, attempts));
  quorums_ = std::move(planned.quorums);
  if (spec_.key_filters.empty()) spec_.key_filters.emplace_back();
  for (const auto& [node, own] : planned.roles) {
    for (const std::string& key_filter : spec_.key_filters) {
      sources_.push_back({.node = node,
                          .key_filter = key_filter,
                          .roles = own,
                          .asked = Fanout<ScanRequest>(coordinator_, planned.fence),
                          .page = {.next = from_}});
    }
  }
  co_return ok;
}

void Scan::request_page(Source& source) {
  const ScanRequest request{{.bucket = spec_.bucket,
                             .from = source.page.next,
                             .key_filter = source.key_filter,
                             .ask = spec_.ask,
                             .question = spec_.question,
                             .roles = source.roles,
                             .entries_max = spec_.page_entries,
                             .to = spec_.to,
                             .index = spec_.index,
                             .now = coordinator_.time(),
                             .since = spec_.since}};
  source.asked.send(source.node, request);
}

Task<Status> Scan::receive_page(Source& source) {
  auto arrival = co_await source.asked.next();
  if (!arrival.reply) shunned_.push_back(source.node);
  CO_TRY_ASSIGN(source.page, std::move(arrival.reply));
  const auto off_the_ring = [&](const PageEntry& entry) { return entry.partition >= quorums_.size(); };
  if (std::ranges::any_of(source.page.entries, off_the_ring))
    co_return error(Errc::corrupt, "a node sent a malformed page");
  source.taken = 0;
  source.finished = source.page.next.empty();
  if (!source.finished && spec_.page_entries == limits::page_entries) request_page(source);
  co_return ok;
}

// Fetches a page from each source that has run dry, and merges as far as all of them reach.
Task<Status> Scan::merge_pages(const Attempts& attempts) {
  if (sources_.empty()) CO_TRY(co_await plan(attempts));
  for (Source& source : sources_) {
    if (source.dry() && source.asked.outstanding() == 0) request_page(source);
  }
  for (Source& source : sources_) {
    if (source.dry()) CO_TRY(co_await receive_page(source));
  }
  while (std::ranges::none_of(sources_, &Source::dry)) {
    finished_ = std::ranges::all_of(sources_, &Source::drained);
    if (finished_) break;
    merge_least();
  }
  co_return ok;
}

void Scan::merge_least() {
  const PageEntry* least = nullptr;
  for (const Source& source : sources_) {
    if (source.drained()) continue;
    const PageEntry& entry = source.page.entries[source.taken];
    if (least == nullptr || entry.name < least->name) least = &entry;
  }
  INVARIANT(least != nullptr);
  Merged merged{least->name, {}, false};
  const std::uint64_t digest = least->result.digest;
  const std::uint32_t partition = least->partition;
  std::size_t agreeing = 0;
  for (Source& source : sources_) {
    if (source.drained() || source.page.entries[source.taken].name != merged.name) continue;
    ReadResult& result = source.page.entries[source.taken++].result;
    agreeing += result.digest == digest ? 1 : 0;
    if (source.roles[partition] == static_cast<char>(ScanRole::answerer)) merged.result = std::move(result);
  }
  merged.disputed = agreeing != quorums_[partition];
  if (merged.disputed) merged.result = {};
  from_.assign(merged.name).push_back('\0');
  merged_.push_back(std::move(merged));
}

// Reads the first key by quorum, and with it the next few that are disputed from their start.
Task<Status> Scan::settle_disputes() {
  const std::string resume = merged_.front().result.resume;
  std::vector<Merged*> disputed;
  std::vector<Key> keys;
  std::vector<std::string> terms;
  const bool small = spec_.ask == Ask::live || spec_.ask == Ask::erasure;
  for (Merged& merged : merged_) {
    if (!merged.disputed) continue;
    disputed.push_back(&merged);
    CO_TRY_ASSIGN(TermAndName entry, split(merged.name));
    CO_TRY_ASSIGN(keys.emplace_back(), Key::make(spec_.bucket.type, spec_.bucket.name, entry.name));
    terms.push_back(std::move(entry.term));
    if (!resume.empty() || keys.size() == (small ? small_disputes_per_read : disputes_per_read)) break;
  }
  const Inquiry inquiry{.ask = spec_.ask,
                        .argument = spec_.question,
                        .resume = resume,
                        .index = spec_.ask == Ask::live ? spec_.index : std::string_view()};
  CO_TRY_ASSIGN(auto results, co_await read_agreed(coordinator_, keys, inquiry, spec_.quorums));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!inquiry.index.empty()) CO_TRY(keep_if_indexed(results[i], terms[i]));
    disputed[i]->result = std::move(results[i]);
    disputed[i]->disputed = false;
  }
  co_return ok;
}

}  // namespace dendro
