#include "service/admin/usage.h"
#include "http/routes/route.h"

namespace dendro {
namespace {

Task<Status> get_usage(Context& context) {
  CO_TRY_ASSIGN(const auto owner, parse_usage_owner(context.query, Spelling::parameter));
  CO_TRY_ASSIGN(const auto reports, co_await service::report_usage(context.session, owner));
  const std::string body = co_await context.session.compute([&] { return json_of(reports); });
  context.exchange.respond(200, json_type, body);
  co_return ok;
}

Task<Status> put_quota(Context& context) {
  CO_TRY_ASSIGN(const auto wanted, parse_quota_change(context.query, Spelling::parameter));
  CO_TRY_ASSIGN(const UsageReport report, co_await service::change_quota(context.session, wanted.first, wanted.second));
  context.exchange.respond(200, json_type, json_of(report));
  co_return ok;
}

}  // namespace

void add_usage_routes(Routes& routes) {
  routes.push_back({"GET",
                    "/usage",
                    Right::read,
                    get_usage,
                    "Shows what the companies, tables and buckets that the caller may read hold, and their quotas",
                    {.check = Check::handler, .parameters = usage_parameters()}});
  routes.push_back({"PUT",
                    "/quotas",
                    Right::admin,
                    put_quota,
                    "Sets or lifts the quota of a company, a table or a bucket",
                    {.parameters = quota_parameters()}});
}

}  // namespace dendro
