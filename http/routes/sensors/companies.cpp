#include "base/await.h"
#include "formats/company_options.h"
#include "formats/text/json_writer.h"
#include "formats/text/time_text.h"
#include "http/routes/sensors/sensor_routes.h"

namespace dendro {
namespace {

std::string company_json(const std::string& name, const Company& company) {
  return fmt::format(R"({{"company":{},"timezone":{},"retention":{},"kept_from":{}}})", json_string(name),
                     json_string(company.timezone.empty() ? "UTC" : company.timezone),
                     company.retention == 0 ? "null" : json_string(retention_text(company.retention)),
                     company.kept_from ? json_string(time_text(*company.kept_from)) : "null");
}

Task<Status> list_companies(Context& context) {
  CO_TRY(context.query.allow_only({}));
  CO_TRY_ASSIGN(const auto companies, co_await context.companies.list());
  std::string list;
  for (const auto& [name, company] : companies) {
    if (!context.caller->allows(Right::read, Resource::company(name))) continue;
    list += (list.empty() ? "" : ",") + company_json(name, company);
  }
  context.exchange.respond(200, json_type, fmt::format("[{}]\n", list));
  co_return ok;
}

Task<Status> set_company(Context& context) {
  CO_TRY_ASSIGN(const std::string name, company_in_path(context));
  const auto parse = [&] { return parse_company_change(context.query, Spelling::parameter); };
  CO_TRY_ASSIGN(const CompanyChange change, co_await context.look_up(parse));
  CO_TRY_ASSIGN(const Company company, co_await context.companies.set(name, change));
  context.exchange.respond(200, json_type, company_json(name, company) + '\n');
  co_return ok;
}

Task<Status> drop_company(Context& context) {
  CO_TRY(context.query.allow_only({}));
  CO_TRY_ASSIGN(const std::string name, company_in_path(context));
  CO_TRY(co_await context.companies.drop(name));
  context.exchange.respond(204);
  co_return ok;
}

}  // namespace

void add_company_routes(Routes& routes) {
  routes.push_back({"GET",
                    "/companies",
                    Right::read,
                    list_companies,
                    "Lists the companies that the caller may read",
                    {.check = Check::handler, .query = true}});
  routes.push_back({"PUT",
                    "/companies/{company}",
                    Right::admin,
                    set_company,
                    "Sets a time zone or a retention",
                    {.parameters = company_parameters()}});
  routes.push_back(
      {"DELETE", "/companies/{company}", Right::admin, drop_company, "Erases a company, and revokes its tokens"});
}

}  // namespace dendro
