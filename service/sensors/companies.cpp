#include "service/sensors/companies.h"

#include "formats/company_options.h"
#include "ring/document/dropping.h"
#include "service/operations/operations.h"
#include "service/sensors/erase.h"
#include "storage/sensor/series_key.h"

namespace dendro::service {
namespace {

std::string retention_or_off(std::int64_t retention) { return retention == 0 ? "off" : retention_text(retention); }

// All but the retention.
std::string describe_settings(const CompanyChange& change) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view setting, const std::string& value, std::string_view none) {
    parts.push_back(fmt::format("{} {}", setting, value.empty() ? none : value));
  };
  if (change.timezone) add("timezone", *change.timezone, "UTC");
  if (change.serial_tag) add("serial tag", *change.serial_tag, "off");
  if (change.channel_tags) add("channel tags", fmt::to_string(fmt::join(*change.channel_tags, " ")), "off");
  return fmt::to_string(fmt::join(parts, ", "));
}

Task<Result<OperationOutcome>> set_retention(Session& session, Coordinator& cluster, const std::string& company,
                                             std::int64_t retention, const OperationOptions& options) {
  Companies companies(cluster);
  const std::int64_t before = companies.settings(company).retention;
  AuditHead head{.action = "retention",
                 .detail = fmt::format("from {} to {}", retention_or_off(before), retention_or_off(retention)),
                 .reversal = {UndoMethod::By::retention, before, retention},
                 .right = Right::admin};
  CO_TRY_ASSIGN(OperationLog log, begin_operation(session, company_owner(company), std::move(head), options));
  const BucketId bucket = company_bucket(cluster, company);
  CO_TRY_ASSIGN(const std::uint64_t hidden, co_await companies.count_hidden_by(company, retention));
  const Effect effect{.erased = hidden};
  CO_TRY(co_await log.note(bucket, effect));
  if (log.dry_run()) co_return log.outcome();
  const CompanyChange change{.retention = retention, .hold_until = log.undo_until(), .hidden_readings = hidden};
  const auto set = co_await companies.set(company, change);
  if (!set && set.error().code != Errc::unknown) co_await log.take_back(bucket, effect);
  CO_TRY(set);
  if (log.purges()) CO_TRY(co_await purge_expired(cluster, bucket.name, *set));
  co_return co_await log.finish(bucket);
}

}  // namespace

BucketId company_bucket(Coordinator& cluster, const std::string& company) {
  return {std::string(sensors_type), cluster.topology()->document().company_bucket(company)};
}

Result<Coordinator*> authorize_company(Session& session, Right right, std::string_view company) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize(right, Resource::company(company)));
  TRY(check_sensor_name("company", company));
  return cluster;
}

Result<Company> company_settings(Session& session, const std::string& company) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize_any_right(Resource::company(company)));
  TRY(check_sensor_name("company", company));
  return Companies(*cluster).settings(company);
}

bool is_set_up(Session& session, const std::string& company) {
  const auto cluster = authorize_company(session, Right::write, company);
  return cluster && knows_company((*cluster)->topology()->document(), company);
}

Task<Result<std::map<std::string, Company>>> list_companies(Session& session) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::read));
  CO_TRY(co_await session.take_turn());
  CO_TRY_ASSIGN(auto companies, co_await Companies(*cluster).list());
  std::erase_if(companies,
                [&](const auto& entry) { return !session.allows(Right::read, Resource::company(entry.first)); });
  co_return companies;
}

Task<Result<std::pair<Company, OperationOutcome>>> set_company(Session& session, const std::string& company,
                                                               CompanyChange change, const OperationOptions& options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::admin, company));
  Companies companies(*cluster);
  std::pair outcome(companies.settings(company), OperationOutcome{.dry_run = options.dry_run});
  if (change.retention) {
    CO_TRY_ASSIGN(outcome.second, co_await set_retention(session, *cluster, company, *change.retention, options));
  }
  change.retention.reset();
  if (std::string others = describe_settings(change); !others.empty() && !options.dry_run) {
    SettingChange set{"company set", std::move(others), {company_owner(company)}};
    CO_TRY(co_await recorded(session, std::move(set), companies.set(company, change)));
  }
  outcome.first = companies.settings(company);
  co_return outcome;
}

}  // namespace dendro::service
