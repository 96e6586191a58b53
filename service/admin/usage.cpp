#include "service/admin/usage.h"

#include "coordinator/operations/drops.h"
#include "coordinator/tables/tables.h"
#include "service/operations/operations.h"
#include "storage/sensor/day_filter.h"

namespace dendro::service {
namespace {

// What dropped namesakes hold is not the owner's to know.
UsageReport report_of(const Session& session, Coordinator& cluster, const BucketId& owner, const OwnerUsage& usage) {
  const auto topology = Vitals(cluster).topology();
  const auto& quotas = topology->document().quotas;
  const Quota quota = quotas.contains(owner) ? quotas.at(owner) : Quota();
  return {owner,
          usage.bytes,
          usage.items,
          usage.readings,
          quota,
          state_of(usage, quota),
          usage.undo_bytes + (session.allows(Right::admin, Resource::cluster()) ? usage.dropped_bytes : 0)};
}

// A table that has been dropped keeps its quota, which can still be seen and lifted.
Status check_exists(Coordinator& cluster, const BucketId& owner) {
  const auto topology = Vitals(cluster).topology();
  if (owner.type == sensors_type || topology->document().quotas.contains(owner) ||
      !dropped_buckets(topology->document(), owner).empty())
    return ok;
  if (owner.type == tables_type) {
    TRY(Tables(cluster).open(owner.name));
  } else if (!topology->document().has_type(owner.type)) {
    return error(Errc::not_found, "Unknown bucket type: {}", in_quotes(owner.type));
  }
  return ok;
}

}  // namespace

Task<Result<std::vector<UsageReport>>> report_usage(Session& session, const std::optional<BucketId>& owner) {
  CO_TRY_ASSIGN(Coordinator* const cluster,
                owner ? session.authorize(Right::read, resource_of(*owner)) : session.authorize_somewhere(Right::read));
  if (owner && !session.permissions().allows_throughout(Right::read, resource_of(*owner)))
    co_return error(Errc::forbidden, "a table's usage takes the right to read all its records");
  if (owner) CO_TRY(check_exists(*cluster, *owner));
  CO_TRY(co_await session.take_turn());
  std::vector<UsageReport> reports;
  if (owner) {
    CO_TRY_ASSIGN(const OwnerUsage usage, co_await measure_usage(*cluster, *owner));
    reports.push_back(report_of(session, *cluster, *owner, usage));
    co_return reports;
  }
  CO_TRY_ASSIGN(const auto all, co_await measure_all_usage(*cluster));
  for (const auto& [each, usage] : all) {
    if (session.permissions().allows_throughout(Right::read, resource_of(each)))
      reports.push_back(report_of(session, *cluster, each, usage));
  }
  std::erase_if(reports, [](const UsageReport& report) {
    return report.bytes + report.undo_bytes == 0 && report.quota == Quota();
  });
  co_return reports;
}

Task<Result<UsageReport>> change_quota(Session& session, const BucketId& owner, const QuotaChange& change) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  CO_TRY(check_exists(*cluster, owner));
  CO_TRY_ASSIGN(const OwnerUsage usage, co_await measure_usage(*cluster, owner));
  // Tokens take patterns, so one could well be meant here.
  if (owner.name.find('*') != std::string::npos && usage.bytes == 0 &&
      report_of(session, *cluster, owner, usage).quota == Quota())
    co_return error(Errc::invalid, "a quota is for one name, and {} is a pattern", in_quotes(owner.name));
  const auto limit = [](std::string_view what, std::optional<std::uint64_t> most) {
    return most ? fmt::format("{} {} ", what, most == 0 ? "off" : std::to_string(*most)) : "";
  };
  SettingChange set{
      "quota set", std::string(trimmed(limit("bytes", change.bytes) + limit(items_of(owner), change.items))), {owner}};
  CO_TRY(co_await recorded(session, std::move(set), set_quota(*cluster, owner, change)));
  co_return report_of(session, *cluster, owner, usage);
}

}  // namespace dendro::service
