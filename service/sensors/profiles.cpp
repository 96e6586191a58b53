#include "service/sensors/profiles.h"

#include "base/text.h"
#include "coordinator/sensors/marks.h"
#include "service/operations/operations.h"
#include "service/sensors/companies.h"

namespace dendro::service {

Task<Result<std::vector<Profile>>> list_profiles(Session& session, const std::string& company) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize_any_right(Resource::company(company)));
  CO_TRY(check_sensor_name("company", company));
  const BucketId bucket = company_bucket(*cluster, company);
  CO_TRY_ASSIGN(const auto marks, co_await marks_of(*cluster, bucket.name));
  co_return marks->profiles();
}

Task<Status> set_profile(Session& session, const std::string& company, std::string name,
                         std::optional<Profile> profile) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  CO_TRY(authorize_company(session, Right::read, company));
  MarksChange change;
  CO_TRY_ASSIGN(change.removed_profiles, co_await list_profiles(session, company));
  std::erase_if(change.removed_profiles, [&](const Profile& each) { return each.name != name; });
  if (!profile && change.removed_profiles.empty())
    co_return error(Errc::not_found, "the company has no profile {}", in_quotes(name));
  AuditHead head{.action = profile ? "profile set" : "profile drop",
                 .detail = std::move(name),
                 .reversal = {UndoMethod::By::steps}};
  if (profile) change.added_profiles.push_back(std::move(*profile));
  if (change.added_profiles == change.removed_profiles) co_return ok;
  CO_TRY_ASSIGN(OperationLog log,
                begin_operation(session, company_owner(company), std::move(head), {}, {.urgent = true}));
  const BucketId bucket = company_bucket(*cluster, company);
  CO_TRY(co_await change_marks(*cluster, bucket.name, std::move(change), &log));
  CO_TRY(co_await log.finish(bucket));
  co_return ok;
}

}  // namespace dendro::service
