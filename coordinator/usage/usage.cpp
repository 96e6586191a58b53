#include "coordinator/usage/usage.h"

#include <algorithm>

#include "coordinator/coordinator.h"
#include "coordinator/operations/drops.h"
#include "coordinator/quorum/attempts.h"
#include "coordinator/usage/quota_counts.h"
#include "ring/document/system_buckets.h"
#include "storage/sensor/readings.h"
#include "vnode/messages.h"

namespace dendro {
namespace {

using PagesByNode = std::map<NodeId, UsagePage>;

// One bucket's figures, from each node that answered. Null for one that holds none of it.
using Tallies = std::map<NodeId, const BucketUsage*>;

Usage middle_of(std::vector<Usage>& figures) {
  const auto middle = [&](std::uint64_t Usage::*member) {
    std::ranges::sort(figures, {}, member);
    return figures[figures.size() / 2].*member;
  };
  return {middle(&Usage::bytes), middle(&Usage::keys), middle(&Usage::readings)};
}

void add_bucket(const Placement& ring, const std::string& bucket, const Tallies& tallies, OwnerUsage& sum) {
  std::map<std::uint32_t, std::map<NodeId, Usage>> partitions;
  for (const auto& [node, tally] : tallies) {
    if (tally == nullptr) continue;
    for (const auto& [partition, usage] : tally->partitions) partitions[partition % ring.partitions()][node] = usage;
    std::vector<std::uint64_t> both;
    std::ranges::set_union(sum.series, tally->series, std::back_inserter(both));
    sum.series = std::move(both);
  }
  const bool company = KeyView{bucket}.type() == sensors_type;
  for (auto& [partition, by_node] : partitions) {
    std::vector<Usage> figures;
    for (const NodeId node : ring.replicas(start_of_partition(partition, ring.partitions()), ring.n_val(bucket))) {
      if (tallies.contains(node)) figures.push_back(by_node[node]);
    }
    const Usage usage = figures.empty() ? Usage() : middle_of(figures);
    sum.bytes += usage.bytes;
    sum.readings += usage.readings;
    if (!company && !is_aliases_bucket(KeyView{bucket}.type(), bucket)) sum.items += usage.keys;
  }
  if (company) sum.items = sum.series.size();
}

void add_to_owner(const Topology& topology, const std::string& prefix, const Tallies& tallies,
                  std::map<BucketId, OwnerUsage>& owners) {
  BucketId bucket = bucket_of_prefix(prefix);
  const bool for_undo = bucket.type.starts_with(undo_type_start);
  if (for_undo) bucket.type.erase(0, undo_type_start.size());
  if (is_system_type(bucket.type) && !topology.document().has_type(bucket.type)) return;
  const BucketId owner = owner_of(bucket);
  const bool is_present = topology.document().bucket_of(owner) == data_bucket_of(bucket);
  if (is_present && !for_undo) return add_bucket(topology.reading(), prefix, tallies, owners[owner]);
  OwnerUsage kept;
  add_bucket(topology.reading(), prefix, tallies, kept);
  (is_present ? owners[owner].undo_bytes : owners[owner].dropped_bytes) += kept.bytes;
}

// What a shorter retention has hidden is still among the company's days. Null for an owner that has none such.
const Company* company_with_holds(const Document& document, const BucketId& owner) {
  const auto company = owner.type == sensors_type ? document.companies.find(owner.name) : document.companies.end();
  return company == document.companies.end() || company->second.holds.empty() ? nullptr : &company->second;
}

void set_hidden_readings_apart(const Company& company, OwnerUsage& usage) {
  for (const RetentionHold& hold : company.holds) {
    const std::uint64_t readings = std::min(hold.readings, usage.readings);
    const std::uint64_t bytes = std::min(readings * limits::reading_usage_bytes, usage.bytes);
    usage.readings -= readings;
    usage.bytes -= bytes;
    usage.undo_bytes += bytes;
  }
}

std::vector<BucketId> buckets_to_measure(const Document& document, const BucketId& owner, UsageFor purpose) {
  std::vector<BucketId> data = purpose == UsageFor::report ? dropped_buckets(document, owner) : std::vector<BucketId>();
  if (const auto present = document.bucket_of(owner)) data.push_back(*present);
  std::vector<BucketId> buckets = data;
  for (const BucketId& bucket : data) {
    if (bucket.type == tables_type) buckets.push_back(aliases_bucket(bucket));
    const BucketId steps = undo_bucket(bucket);
    if (purpose == UsageFor::report && check_bucket(steps.type, steps.name)) buckets.push_back(steps);
  }
  return buckets;
}

bool covers_ring(const Placement& ring, const PagesByNode& pages, std::size_t n_val) {
  for (std::uint32_t partition = 0; partition < ring.partitions(); ++partition) {
    const Replicas replicas = ring.replicas(start_of_partition(partition, ring.partitions()), n_val);
    if (std::none_of(replicas.begin(), replicas.end(), [&](NodeId node) { return pages.contains(node); })) return false;
  }
  return true;
}

Task<Result<PagesByNode>> ask_nodes(Shard& shard, const Topology& topology, const UsageRange& range,
                                    const Attempts& attempts) {
  Fanout<UsageRequest> fanout(shard, topology.fence());
  for (const Member& member : topology.document().members) {
    if (attempts.may_ask(member.id)) fanout.send(member.id, {range});
  }
  PagesByNode pages;
  Error failure = error(Errc::unavailable, "too many nodes are down to tell the usage");
  while (fanout.outstanding() > 0) {
    auto arrival = co_await fanout.next();
    if (arrival.reply) {
      pages.emplace(arrival.from, std::move(*arrival.reply));
    } else if (failure = arrival.reply.error(); !is_node_failure(failure)) {
      co_return failure;
    }
  }
  const Placement& ring = topology.reading();
  if (!covers_ring(ring, pages, range.single ? ring.n_val(range.from) : ring.n_vals().front())) co_return failure;
  co_return pages;
}

// Adds a page of buckets to their owners, and returns where the next begins.
Task<Result<std::string>> add_page(Shard& shard, const UsageRange& range, UsageFor purpose,
                                   std::map<BucketId, OwnerUsage>& owners) {
  const Duration patience = purpose == UsageFor::report ? shard.timing.join : Duration::zero();
  for (Attempts attempts(shard);;) {
    const auto topology = shard.topology();
    CO_TRY(require_level(topology->document(), 2, "telling the usage"));
    const auto pages = co_await ask_nodes(shard, *topology, range, attempts);
    if (!pages) {
      const bool again = co_await attempts.again(pages.error());
      if (again) continue;
      if (pages.error().code != Errc::unavailable || shard.loop.now() >= attempts.begun() + patience)
        co_return attempts.verdict(pages.error());
      co_await sleep(shard.loop, shard.timing.poll);
      continue;
    }
    std::string next;
    Tallies none;
    for (const auto& [node, page] : *pages) {
      none[node] = nullptr;
      if (!page.next.empty() && (next.empty() || page.next < next)) next = page.next;
    }
    std::map<std::string, Tallies> buckets;
    for (const auto& [node, page] : *pages) {
      for (const BucketUsage& tally : page.buckets) {
        if (next.empty() || tally.bucket < next) buckets.try_emplace(tally.bucket, none).first->second[node] = &tally;
      }
    }
    for (const auto& [bucket, tallies] : buckets) {
      CO_TRY(Key::from_bytes(bucket + '.'));
      add_to_owner(*topology, bucket, tallies, owners);
    }
    co_return next;
  }
}

}  // namespace

QuotaState state_of(const OwnerUsage& usage, const Quota& quota) {
  const auto state = [](std::uint64_t used, std::uint64_t limit) {
    if (limit == 0) return QuotaState::within;
    if (used >= limit) return QuotaState::reached;
    return 100 * used >= quota_warning_percent * limit ? QuotaState::near : QuotaState::within;
  };
  return std::max(state(usage.bytes, quota.bytes), state(usage.items, quota.items));
}

std::string describe(QuotaState state) {
  if (state == QuotaState::near) return fmt::format("has used {}% of its quota or more", quota_warning_percent);
  return state == QuotaState::reached ? "has reached its quota" : "is within its quota";
}

Task<Result<OwnerUsage>> measure_usage(Coordinator& coordinator, const BucketId& owner, UsageFor purpose) {
  const bool with_series = purpose != UsageFor::quota_of_bytes;
  const auto topology = coordinator.topology();
  const std::vector<BucketId> buckets = buckets_to_measure(topology->document(), owner, purpose);
  std::map<BucketId, OwnerUsage> owners;
  const Company* const holding = company_with_holds(topology->document(), owner);
  for (const BucketId& bucket : buckets) {
    UsageRange range{Key::bucket_prefix(bucket.type, bucket.name), true, with_series};
    if (holding != nullptr) range.first_day = day_of(holding->kept_from.value_or(all_time.from));
    CO_TRY(co_await add_page(coordinator, range, purpose, owners));
  }
  if (holding != nullptr) set_hidden_readings_apart(*holding, owners[owner]);
  co_return std::move(owners[owner]);
}

Task<Result<std::map<BucketId, OwnerUsage>>> measure_all_usage(Coordinator& coordinator) {
  std::map<BucketId, OwnerUsage> owners;
  UsageRange range;
  do {
    std::map<BucketId, OwnerUsage> some;
    CO_TRY_ASSIGN(range.from, co_await add_page(coordinator, range, UsageFor::report, some));
    for (const auto& [owner, usage] : some) {
      OwnerUsage& sum = owners[owner];
      sum = {sum.bytes + usage.bytes,           sum.items + usage.items,
             sum.readings + usage.readings,     {},
             sum.undo_bytes + usage.undo_bytes, sum.dropped_bytes + usage.dropped_bytes};
    }
  } while (!range.from.empty());
  std::erase_if(owners, [](const auto& entry) {
    return entry.second.bytes + entry.second.undo_bytes + entry.second.dropped_bytes == 0;
  });
  const auto topology = coordinator.topology();
  for (auto& [owner, usage] : owners) {
    if (company_with_holds(topology->document(), owner) == nullptr) continue;
    CO_TRY_ASSIGN(usage, co_await measure_usage(coordinator, owner, UsageFor::report));
  }
  for (const auto& [owner, quota] : topology->document().quotas) owners[owner];
  co_return owners;
}

}  // namespace dendro
