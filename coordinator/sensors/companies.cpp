#include "coordinator/sensors/companies.h"

#include <algorithm>

#include "base/text.h"
#include "coordinator/cluster/control.h"
#include "coordinator/cluster/expiry.h"
#include "coordinator/cluster/ring_driver.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensor_erase.h"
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
  // The settings are read anew, as their owner may have lengthened the retention meanwhile.
  const Company company = Companies(coordinator).settings(name);
  std::optional<Nanos> erased_before = company.kept_from;
  for (const RetentionHold& hold : company.holds) erased_before = std::min(erased_before, hold.kept_from);
  const DaySelection expired{.bucket = coordinator.topology()->document().company_bucket(name),
                             .span = {all_time.from, erased_before.value_or(all_time.from)}};
  CO_TRY_ASSIGN(const bool any,
                co_await has_readings(coordinator, name, expired.filter, expired.span, expired.quorums));
  if (any) CO_TRY(co_await erase_days(coordinator, expired, nullptr));
  Companies companies(coordinator);
  co_return co_await companies.recount_holds(name);
}

void change_retention(Company& company, const CompanyChange& change, Nanos now) {
  company.retention = change.retention.value_or(0);
  const std::optional<Nanos> before = std::exchange(company.kept_from, cut_off(now, company.retention));
  if (change.hold_until == 0) company.holds.clear();
  if (change.hold_until > 0) company.holds.push_back({*change.hold_until, before, change.hidden_readings});
  std::erase_if(company.holds, [&](const RetentionHold& hold) { return hold.kept_from >= company.kept_from; });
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
      std::erase_if(company.holds, [now](const RetentionHold& hold) { return hold.until <= now; });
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

Task<Result<std::set<std::string>>> Companies::with_days() {
  CO_TRY_ASSIGN(const auto buckets, co_await list_buckets(coordinator_));
  std::set<std::string> names;
  for (const BucketId& bucket : buckets) {
    if (bucket.type == sensors_type) names.emplace(company_of(bucket.name));
  }
  co_return names;
}

Task<Result<std::map<std::string, Company>>> Companies::list() {
  CO_TRY_ASSIGN(const auto names, co_await with_days());
  auto companies = coordinator_.topology()->document().companies;
  for (const std::string& name : names) {
    if (companies.contains(name)) continue;
    CO_TRY_ASSIGN(const bool any, co_await has_readings(coordinator_, name, SeriesFilter(), all_time, Quorums()));
    if (any) companies[name];
  }
  co_return companies;
}

Task<Result<std::uint64_t>> Companies::count_hidden_by(const std::string& name, std::optional<std::int64_t> retention) {
  return count_days(name, {retention ? kept_from(name) : all_time.from,
                           retention ? cut_off(coordinator_.time(), *retention).value_or(all_time.from) : all_time.to});
}

Task<Result<std::uint64_t>> Companies::count_shown_by(const std::string& name, std::int64_t retention) {
  return count_days(name, {cut_off(coordinator_.time(), retention).value_or(all_time.from), kept_from(name)});
}

Task<Result<std::uint64_t>> Companies::count_days(std::string name, TimeSpan span) {
  std::uint64_t count = 0;
  if (span.from >= span.to) co_return count;
  const DayVisitor add = [&](const SeriesName& /*series*/, const DayExtent& extent) {
    count += extent.count;
    return true;
  };
  ScanSpec days = day_scan(coordinator_.topology()->document().company_bucket(name), {}, span, {});
  CO_TRY(co_await for_each_day(coordinator_, std::move(days), add));
  co_return count;
}

Task<Result<Company>> Companies::set(const std::string& name, const CompanyChange& change) {
  CO_TRY(check_sensor_name("company", name));
  if (change.retention && *change.retention < 0) co_return error(Errc::invalid, "the retention is negative");
  CO_TRY_ASSIGN(const Nanos now, co_await agreed_time(coordinator_));
  DocumentEdit edit = [&](Document& document) {
    Company& company = document.companies[name];
    company.timezone = change.timezone.value_or(company.timezone);
    if (change.retention) change_retention(company, change, now);
    company.naming = {change.serial_tag.value_or(company.naming.serial_tag),
                      change.channel_tags.value_or(company.naming.channel_tags)};
    return company.naming == LineNaming() ? Status(ok) : require_level(document, 2, "a serial tag");
  };
  CO_TRY_ASSIGN(Document agreed, co_await coordinator_.control->propose(coordinator_, std::move(edit)));
  co_return std::move(agreed.companies[name]);
}

Task<Status> Companies::recount_holds(const std::string& name) {
  const Company before = settings(name);
  std::vector<RetentionHold> holds = before.holds;
  Nanos counted_from = before.kept_from.value_or(all_time.from);
  for (std::size_t left = holds.size(); left > 0; --left) {
    RetentionHold& hold = holds[left - 1];
    const TimeSpan hidden{std::min(counted_from, hold.kept_from.value_or(all_time.from)), counted_from};
    CO_TRY_ASSIGN(hold.readings, co_await count_days(name, hidden));
    counted_from = hidden.from;
  }
  if (holds == before.holds) co_return ok;
  DocumentEdit recount = [&](Document& document) {
    const auto company = document.companies.find(name);
    if (company != document.companies.end() && company->second == before) company->second.holds = holds;
    return Status(ok);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(recount)));
  co_return ok;
}

Task<Status> Companies::drop(const std::string& name) {
  // First, so that its loggers cannot write behind the erase. A token that this node has yet to learn of goes too.
  DocumentEdit revoke = [&](Document& document) {
    forget_company(document.access, name);
    return Status(ok);
  };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(revoke)));
  const DaySelection everything{.bucket = name};
  CO_TRY(co_await erase_days(coordinator_, everything, nullptr));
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
