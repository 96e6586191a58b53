#include "service/sensors/profiles.h"
#include "formats/input/answers.h"
#include "formats/profile_json.h"
#include "http/routes/route.h"

namespace dendro {
namespace {

Task<Status> get_profiles(Context& context) {
  CO_TRY(context.query.allow_only({}));
  const std::string company(context.path("company"));
  CO_TRY_ASSIGN(const std::vector<Profile> profiles, co_await service::list_profiles(context.session, company));
  context.exchange.respond(200, json_type, profiles_json(profiles));
  co_return ok;
}

Task<Status> put_profile(Context& context) {
  const std::string company(context.path("company"));
  const std::string name(context.path("profile"));
  const auto parse = [&, now = context.now()] { return parse_profile(name, context.query, Spelling::parameter, now); };
  CO_TRY_ASSIGN(Profile profile, co_await context.session.look_up(parse));
  CO_TRY(co_await service::set_profile(context.session, company, name, std::move(profile)));
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> delete_profile(Context& context) {
  CO_TRY(context.query.allow_only({}));
  const std::string company(context.path("company"));
  CO_TRY(co_await service::set_profile(context.session, company, std::string(context.path("profile")), std::nullopt));
  context.exchange.respond(204);
  co_return ok;
}

}  // namespace

void add_profile_routes(Routes& routes) {
  const std::string one = "/sensors/{company}/profiles/{profile}";
  routes.push_back({"GET",
                    "/sensors/{company}/profiles",
                    Right::none,
                    get_profiles,
                    "Lists the profiles, to a caller with any right on the company",
                    {.check = Check::handler}});
  routes.push_back({"PUT",
                    one,
                    Right::write,
                    put_profile,
                    "Saves the answers for a kind of file",
                    {.parameters = profile_parameters()}});
  routes.push_back({"DELETE", one, Right::write, delete_profile, "Drops a profile"});
}

}  // namespace dendro
