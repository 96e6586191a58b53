#pragma once

#include "coordinator/operations/operation_log.h"
#include "coordinator/sensors/companies.h"
#include "service/session.h"

namespace dendro::service {

// That of its present incarnation.
BucketId company_bucket(Coordinator& cluster, const std::string& company);

// Authorises a call on a company, and checks its name.
Result<Coordinator*> authorize_company(Session& session, Right right, std::string_view company);

// For a caller with any right on it. A company that has no settings has the defaults.
Result<Company> company_settings(Session& session, const std::string& company);
// True if the caller may write to it, and it has a setting, a mark or a token.
bool is_set_up(Session& session, const std::string& company);
// Those that the caller may read.
Task<Result<std::map<std::string, Company>>> list_companies(Session& session);

// These are as the methods of Companies, and take `admin` on the company.
// A change of retention is an operation.
Task<Result<std::pair<Company, OperationOutcome>>> set_company(Session& session, const std::string& company,
                                                               CompanyChange change,
                                                               const OperationOptions& options = {});

}  // namespace dendro::service
