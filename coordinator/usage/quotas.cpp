#include "coordinator/usage/quotas.h"

#include <algorithm>

#include "base/counters.h"
#include "base/log.h"
#include "coordinator/cluster/control.h"
#include "coordinator/quorum/read.h"
#include "coordinator/usage/quota_account.h"
#include "storage/object/object_value.h"

namespace dendro {
namespace {

constexpr int polls_between_measurements = 10;
constexpr std::uint64_t shares_of_room = 16;

Counter quota_refusals("dendro_quota_refusals_total", "Writes that were refused for a quota");

std::uint64_t room_left(std::uint64_t used, std::uint64_t limit) {
  return limit == 0 ? UINT64_MAX : limit - std::min(used, limit);
}

UsageFor purpose_of(const Quota& quota) {
  return quota.items != 0 ? UsageFor::quota_of_items : UsageFor::quota_of_bytes;
}

// Leaves in the growth only the series that are new, and counts them as its items.
Growth less_known_series(Growth growth, const OwnerUsage& usage) {
  if (growth.series.empty()) return growth;
  std::erase_if(growth.series, [&](std::uint64_t series) { return std::ranges::binary_search(usage.series, series); });
  growth.items = growth.series.size();
  return growth;
}

bool fits(const Growth& growth, const QuotaAccount& account, const Quota& quota, std::uint64_t shares) {
  const auto within = [&](std::uint64_t more, std::uint64_t since, std::uint64_t room) {
    return more == 0 || since + more <= room / shares;
  };
  return within(growth.bytes, account.bytes_since, room_left(account.usage.bytes, quota.bytes)) &&
         within(growth.items, account.items_since, room_left(account.usage.items, quota.items));
}

Error over_quota(const BucketId& owner, const OwnerUsage& usage, const Quota& quota, const Growth& growth) {
  const bool by_items = growth.items > room_left(usage.items, quota.items);
  return error(Errc::unavailable,
               "{} has a quota of {} {} and holds {}, so it has no room for {} more: delete some data{}, or have the "
               "quota raised",
               describe_owner(owner), by_items ? quota.items : quota.bytes, by_items ? items_of(owner) : "bytes",
               by_items ? usage.items : usage.bytes, by_items ? growth.items : growth.bytes,
               !by_items && owner.type == tables_type ? " (any history that it keeps counts too)" : "")
      .because(Cause::over_quota);
}

// Writes that wait for the same owner's figures share one measurement, if it began after they did.
Task<Status> remeasure(Coordinator& coordinator, const BucketId& owner, QuotaAccount& account, Quota quota,
                       Duration not_before) {
  if (account.measured_at && *account.measured_at > not_before && account.quota == quota) co_return ok;
  const Duration begun = coordinator.loop.now();
  CO_TRY_ASSIGN(account.usage, co_await measure_usage(coordinator, owner, purpose_of(quota)));
  account.quota = quota;
  account.measured_at = begun;
  account.bytes_since = account.items_since = 0;
  co_return ok;
}

Task<Status> weigh_growth(Coordinator& coordinator, std::string_view bucket, Growth growth) {
  const auto topology = coordinator.topology();
  const Quota* const quota = find_quota(topology->document(), bucket);
  if (quota == nullptr) co_return ok;
  const BucketId owner = owner_of(bucket);
  if (coordinator.quota_accounts.size() > topology->document().quotas.size()) coordinator.quota_accounts.clear();
  std::shared_ptr<QuotaAccount>& known = coordinator.quota_accounts[owner];
  if (!known) known = std::make_shared<QuotaAccount>(coordinator.loop);
  const std::shared_ptr<QuotaAccount> account = known;

  if (quota->items == 0) growth.series.clear();
  std::ranges::sort(growth.series);
  growth.series.erase(std::unique(growth.series.begin(), growth.series.end()), growth.series.end());
  const Duration now = coordinator.loop.now();
  Growth added = less_known_series(growth, account->usage);
  const bool fresh = account->measured_at > now - polls_between_measurements * coordinator.timing.poll;
  if (!fresh || account->quota != *quota || !fits(added, *account, *quota, shares_of_room)) {
    const Status measured = co_await account->turnstile.run(remeasure(coordinator, owner, *account, *quota, now));
    added = less_known_series(std::move(growth), account->usage);
    if (measured && !fits(added, *account, *quota, 1)) {
      OwnerUsage held{account->usage.bytes + account->bytes_since, account->usage.items + account->items_since};
      co_return over_quota(owner, held, *quota, added);
    }
  }
  account->bytes_since += added.bytes;
  account->items_since += added.items;
  co_return ok;
}

Status counted(Status admitted) {
  if (!admitted) quota_refusals.add();
  return admitted;
}

Task<Status> watch_quotas(Coordinator& coordinator, std::map<BucketId, QuotaState>& states) {
  const auto topology = coordinator.topology();
  const std::map<BucketId, Quota>& quotas = topology->document().quotas;
  std::erase_if(states, [&](const auto& entry) { return !quotas.contains(entry.first); });
  std::uint32_t near = 0;
  std::uint32_t reached = 0;
  for (const auto& [owner, quota] : quotas) {
    CO_TRY_ASSIGN(const OwnerUsage usage, co_await measure_usage(coordinator, owner, purpose_of(quota)));
    const QuotaState state = state_of(usage, quota);
    near += state == QuotaState::near ? 1 : 0;
    reached += state == QuotaState::reached ? 1 : 0;
    if (state <= std::exchange(states[owner], state)) continue;
    log_warning("{} {}: see dendro usage", describe_owner(owner), describe(state));
  }
  coordinator.control->quota_counts = QuotaCounts{near, reached};
  co_return ok;
}

}  // namespace

// The claims to a table's aliases count in its usage, but its records' writes are weighed for them.
const Quota* find_quota(const Document& document, std::string_view bucket) {
  if (document.quotas.empty() || is_aliases_bucket(KeyView{bucket}.type(), bucket)) return nullptr;
  const auto found = document.quotas.find(owner_of(bucket));
  return found == document.quotas.end() ? nullptr : &found->second;
}

std::uint64_t usage_of(const Content& content) {
  return content.value.size() + content.content_type.size() + encode(content.headers).size() +
         encode(content.indexes).size() + encode(content.links).size();
}

Task<Status> admit_growth(Coordinator& coordinator, std::string_view bucket, Growth growth) {
  co_return counted(co_await weigh_growth(coordinator, bucket, std::move(growth)));
}

Task<Status> admit_value(Coordinator& coordinator, const Key& key, std::uint64_t bytes, bool replaces) {
  Growth growth{.bytes = key.name().size() + bytes, .items = 1};
  Status admitted = co_await weigh_growth(coordinator, key.prefix(), growth);
  if (admitted) co_return ok;
  const Inquiry inquiry{.ask = replaces ? Ask::extract : Ask::live};
  const Quorums quorums;
  CO_TRY_ASSIGN(const auto held, co_await read_agreed(coordinator, std::span(&key, 1), inquiry, quorums));
  const std::string& copy = held.front().bytes;
  const auto object = replaces ? object_of_copy(copy) : Result<Object>(Object());
  if (replaces ? object && object->live() : !copy.empty()) {
    std::uint64_t replaced = 0;
    for (const Sibling& sibling : object->siblings) replaced += usage_of(sibling.content);
    growth = {.bytes = bytes - std::min(bytes, replaced)};
    admitted = co_await weigh_growth(coordinator, key.prefix(), growth);
  }
  co_return counted(std::move(admitted));
}

Task<Status> set_quota(Coordinator& coordinator, const BucketId& owner, QuotaChange change) {
  CO_TRY(require_level(coordinator.topology()->document(), 2, "a quota"));
  DocumentEdit edit = [&](Document& document) {
    Quota& quota = document.quotas[owner];
    quota = {change.bytes.value_or(quota.bytes), change.items.value_or(quota.items)};
    if (quota == Quota()) document.quotas.erase(owner);
    return Status(ok);
  };
  CO_TRY(co_await coordinator.control->propose(coordinator, std::move(edit)));
  co_return ok;
}

// A round takes a message to every node for each quota, so the rest grows with their number.
BackgroundJob quota_job(Coordinator& coordinator) {
  const auto states = std::make_shared<std::map<BucketId, QuotaState>>();
  const auto rest = [&coordinator](bool /*retrying*/) {
    const auto quotas = static_cast<int>(coordinator.topology()->document().quotas.size());
    return coordinator.timing.poll * (20 + quotas / 4);
  };
  return {"quotas", [&coordinator, states] { return watch_quotas(coordinator, *states); }, rest};
}

}  // namespace dendro
