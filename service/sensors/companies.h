#pragma once

#include "coordinator/sensors/companies.h"
#include "service/session.h"

namespace dendro::service {

// Authorises a call on a company, and checks its name.
Result<Coordinator*> authorize_company(Session& session, Right right, std::string_view company);

// For a caller with any right on it. A company that has no settings has the defaults.
Result<Company> company_settings(Session& session, const std::string& company);
// Those that the caller may read.
Task<Result<std::map<std::string, Company>>> list_companies(Session& session);

// These are as the methods of Companies, and take `admin` on the company.
Task<Result<Company>> set_company(Session& session, const std::string& company, const CompanyChange& change);
Task<Status> drop_company(Session& session, const std::string& company);

}  // namespace dendro::service
