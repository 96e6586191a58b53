#include "service/sensors/companies.h"
#include "formats/admin/operation_json.h"
#include "formats/company_options.h"
#include "formats/text/time_text.h"
#include "http/routes/route.h"
#include "service/operations/operations.h"

namespace dendro {
namespace {

std::string_view zone_name_of(const Company& company) {
  return company.timezone.empty() ? std::string_view("UTC") : company.timezone;
}

void write_naming(JsonWriter& json, const LineNaming& naming) {
  if (!naming.serial_tag.empty()) json.member("serial_tag", naming.serial_tag);
  if (!naming.channel_tags.empty()) json.key("channel_tags").array_of(naming.channel_tags);
}

void write_company(JsonWriter& json, const std::string& name, const Company& company) {
  json.member("company", name).member("timezone", zone_name_of(company));
  json.key("retention").text_or_null(company.retention == 0 ? "" : retention_text(company.retention));
  json.key("kept_from").text_or_null(company.kept_from ? time_text(*company.kept_from) : "");
  write_naming(json, company.naming);
}

Task<Status> list_companies(Context& context) {
  CO_TRY(context.query.allow_only({}));
  CO_TRY_ASSIGN(const auto companies, co_await service::list_companies(context.session));
  std::string body;
  JsonWriter json(body);
  json.open_array();
  for (const auto& [name, company] : companies) {
    write_company(json.open_object(), name, company);
    json.close_object();
  }
  json.close_array().end_line();
  context.exchange.respond(200, json_type, body);
  co_return ok;
}

// A token that may only write needs this to read a file, and learns nothing else from it.
Task<Status> get_company_zone(Context& context) {
  CO_TRY(context.query.allow_only({}));
  const std::string name(context.path("company"));
  CO_TRY_ASSIGN(const Company company, service::company_settings(context.session, name));
  co_return context.respond_json(
      200, [&](JsonWriter& json) { write_naming(json.member("timezone", zone_name_of(company)), company.naming); });
}

Task<Status> set_company(Context& context) {
  const std::string name(context.path("company"));
  CO_TRY(service::authorize_company(context.session, Right::admin, name));
  CO_TRY_ASSIGN(const OperationOptions options, take_operation_options(context.query));
  const auto parse = [&] { return parse_company_change(context.query, Spelling::parameter); };
  CO_TRY_ASSIGN(const CompanyChange change, co_await context.session.look_up(parse));
  CO_TRY_ASSIGN(const auto outcome, co_await service::set_company(context.session, name, change, options));
  co_return context.respond_json(200, [&](JsonWriter& json) {
    write_company(json, name, outcome.first);
    if (change.retention || options.dry_run) write_outcome(json.member("dry_run", options.dry_run), outcome.second);
  });
}

Task<Status> drop_company(Context& context) {
  return answer_drop(context, service::company_owner(std::string(context.path("company"))), "readings");
}

}  // namespace

void add_company_routes(Routes& routes) {
  routes.push_back({"GET",
                    "/companies",
                    Right::read,
                    list_companies,
                    "Lists the companies that the caller may read",
                    {.check = Check::handler}});
  routes.push_back({"GET",
                    "/companies/{company}/timezone",
                    Right::none,
                    get_company_zone,
                    "Shows a company's time zone and serial tag, to a caller with any right on it",
                    {.check = Check::handler}});
  routes.push_back({"PUT",
                    "/companies/{company}",
                    Right::admin,
                    set_company,
                    "Sets a time zone, a retention or a serial tag",
                    {.parameters = company_parameters(), .is_operation = true}});
  routes.push_back({"DELETE",
                    "/companies/{company}",
                    Right::admin,
                    drop_company,
                    "Drops a company, and revokes its tokens",
                    {.is_operation = true}});
}

}  // namespace dendro
