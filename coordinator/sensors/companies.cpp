#include "coordinator/sensors/companies.h"

#include <algorithm>

#include "base/text.h"
#include "coordinator/cluster/control.h"
#include "coordinator/cluster/expiry.h"
#include "coordinator/cluster/ring_driver.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensors.h"
#include "ring/placement/topology.h"

namespace dendro {
namespace {

std::optional<Nanos> cut_off(Nanos now, Nanos retention) {
  if (retention == 0 || now < all_time.from + retention) return std::nullopt;
  return span_of_day(day_of(now - retention)).from;
}

// As after the cluster's time has been far ahead for a while. The company would refuse its present readings.
bool keeps_too_little(const Company& company, Nanos now) {
  return company.kept_from > cut_off(now + nanos_per_day, company.retention);
}

Task<Status> expire_company(Coordinator& coordinator, const std::string& name) {
  const SeriesFilter all;
  const Quorums quorums;
  // The setting is read anew, as its owner may have lengthened it meanwhile.
  const TimeSpan expired{all_time.from, Companies(coordinator).kept_from(name)};
  CO_TRY_ASSIGN(const bool any, co_await has_readings(coordinator, name, all, expired, quorums));
  if (any) CO_TRY(co_await Sensors(coordinator).erase_matching(name, all, expired, quorums));
  co_return ok;
}

// What the last round that succeeded has covered.
struct RetentionDone {
  std::uint64_t epoch = 0;
  Duration good_until{};
};

Task<Status> expire_readings(Coordinator& coordinator, RetentionDone& done) {
  const auto topology = coordinator.topology();
  const auto expires = [](const auto& company) { return company.second.retention > 0; };
  if (!leads(coordinator) || std::ranges::none_of(topology->document().companies, expires)) co_return ok;
  const auto is_ahead = [&](const auto& company) { return keeps_too_little(company.second, coordinator.time()); };
  const bool covered = coordinator.loop.now() < done.good_until && topology->document().epoch == done.epoch;
  if (covered && std::ranges::none_of(topology->document().companies, is_ahead)) co_return ok;

  CO_TRY_ASSIGN(const Nanos now, co_await agreed_time(coordinator));
  DocumentEdit move_on = [now](Document& document) {
    for (auto& [name, company] : document.companies) {
      const std::optional<Nanos> due = cut_off(now, company.retention);
      if (due > company.kept_from || keeps_too_little(company, now)) company.kept_from = due;
    }
    return Status(ok);
  };
  CO_TRY_ASSIGN(const Document agreed, co_await coordinator.control->propose(coordinator, std::move(move_on)));
  Status outcome = ok;
  for (const auto& [name, company] : agreed.companies) {
    const Status expired = co_await expire_company(coordinator, name);
    if (!expired && outcome)
      outcome = error(expired.error().code, "company {}: {}", in_quotes(name), expired.error().message);
  }
  if (outcome) done = {topology->document().epoch, coordinator.loop.now() + coordinator.timing.reap};
  co_return outcome;
}

}  // namespace

Company Companies::settings(const std::string& name) const {
  const auto& companies = coordinator_.peers.topology()->document().companies;
  const auto found = companies.find(name);
  return found == companies.end() ? Company() : found->second;
}

Nanos Companies::kept_from(const std::string& name) const { return settings(name).kept_from.value_or(all_time.from); }

Task<Result<std::map<std::string, Company>>> Companies::list() {
  CO_TRY_ASSIGN(const auto buckets, co_await list_buckets(coordinator_));
  auto companies = coordinator_.topology()->document().companies;
  for (const BucketId& bucket : buckets) {
    if (bucket.type != sensors_type || companies.contains(bucket.name)) continue;
    CO_TRY_ASSIGN(const bool any,
                  co_await has_readings(coordinator_, bucket.name, SeriesFilter(), all_time, Quorums()));
    if (any) companies[bucket.name];
  }
  co_return companies;
}

Task<Result<Company>> Companies::set(const std::string& name, const CompanyChange& change) {
  CO_TRY(check_sensor_name("company", name));
  if (change.retention && *change.retention < 0) co_return error(Errc::invalid, "the retention is negative");
  CO_TRY_ASSIGN(const Nanos now, co_await agreed_time(coordinator_));
  DocumentEdit edit = [&](Document& document) {
    Company& company = document.companies[name];
    company.timezone = change.timezone.value_or(company.timezone);
    if (change.retention) company = {company.timezone, *change.retention, cut_off(now, *change.retention)};
    return Status(ok);
  };
  CO_TRY_ASSIGN(Document agreed, co_await coordinator_.control->propose(coordinator_, std::move(edit)));
  co_return std::move(agreed.companies[name]);
}

Task<Status> Companies::drop(const std::string& name) {
  CO_TRY(check_sensor_name("company", name));
  const bool has_settings = coordinator_.topology()->document().companies.contains(name);
  CO_TRY_ASSIGN(const bool any, co_await has_readings(coordinator_, name, SeriesFilter(), all_time, Quorums()));
  AccessList access = coordinator_.topology()->document().access;
  forget_company(access, name);
  const bool has_grants = access != coordinator_.topology()->document().access;
  if (!any && !has_settings && !has_grants) co_return error(Errc::not_found, "there is no company \"{}\"", name);
  // First, so that its loggers cannot write behind the erase. A token that this node has yet to learn of goes too.
  DocumentEdit revoke = [&](Document& document) {
    forget_company(document.access, name);
    return Status(ok);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(revoke)));
  const SeriesFilter all;
  const Quorums quorums;
  CO_TRY(co_await Sensors(coordinator_).erase_matching(name, all, all_time, quorums));
  DocumentEdit forget = [&](Document& document) {
    document.companies.erase(name);
    return Status(ok);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(forget)));
  co_return ok;
}

BackgroundJob retention_job(Coordinator& coordinator) {
  const auto done = std::make_shared<RetentionDone>();
  // A round after a failure goes through every company again, so it waits longer.
  const auto rest = every(10 * coordinator.timing.poll, 50 * coordinator.timing.poll);
  return {"retention", [&coordinator, done] { return expire_readings(coordinator, *done); }, rest};
}

}  // namespace dendro
