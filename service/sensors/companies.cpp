#include "service/sensors/companies.h"

#include "storage/sensor/series_key.h"

namespace dendro::service {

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

Task<Result<std::map<std::string, Company>>> list_companies(Session& session) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::read));
  CO_TRY(co_await session.take_turn());
  CO_TRY_ASSIGN(auto companies, co_await Companies(*cluster).list());
  std::erase_if(companies,
                [&](const auto& entry) { return !session.allows(Right::read, Resource::company(entry.first)); });
  co_return companies;
}

Task<Result<Company>> set_company(Session& session, const std::string& company, const CompanyChange& change) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::admin, company));
  co_return co_await Companies(*cluster).set(company, change);
}

Task<Status> drop_company(Session& session, const std::string& company) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::admin, company));
  co_return co_await Companies(*cluster).drop(company);
}

}  // namespace dendro::service
