// The routes behind `dendro token` and `dendro role`.
#include "service/admin/access.h"
#include "formats/admin/access_json.h"
#include "http/routes/route.h"

namespace dendro {
namespace {

Task<Result<Json>> read_request(Context& context) {
  CO_TRY(service::check_takes_tokens(context.session));
  CO_TRY(context.query.allow_only({}));
  CO_TRY_ASSIGN(const std::string body, co_await context.read_small_body());
  co_return parse_json(body);
}

Task<Status> create_token(Context& context) {
  CO_TRY_ASSIGN(const Json request, co_await read_request(context));
  CO_TRY_ASSIGN(const Token token, read_token_request(request, context.now()));
  CO_TRY_ASSIGN(const MintedToken minted, co_await service::create_token(context.session, token));
  Json reply = json_of(minted.id, token);
  reply["token"] = minted.text;
  context.exchange.add_header("Cache-Control", "no-store");
  context.exchange.respond(201, json_type, json_line(reply));
  co_return ok;
}

Task<Status> list_tokens(Context& context) {
  CO_TRY_ASSIGN(const auto access, service::tokens_and_roles(context.session));
  const auto print = [&] {
    Json list = Json::array();
    for (const auto& [id, token] : access->tokens) list.push_back(json_of(id, token));
    return json_line(list);
  };
  const std::string body = co_await context.session.compute(print);
  context.exchange.respond(200, json_type, body);
  co_return ok;
}

Task<Status> revoke_token(Context& context) {
  const std::string id(context.path("id"));
  CO_TRY(co_await service::revoke_token(context.session, id));
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> list_roles(Context& context) {
  CO_TRY_ASSIGN(const auto access, service::tokens_and_roles(context.session));
  Json list = Json::array();
  for (const auto& [name, grants] : access->roles) list.push_back({{"role", name}, {"grants", json_of(grants)}});
  context.exchange.respond(200, json_type, json_line(list));
  co_return ok;
}

Task<Status> set_role(Context& context) {
  CO_TRY_ASSIGN(const Json request, co_await read_request(context));
  if (!request.contains("grants") || request.size() != 1) {
    co_return error(Errc::invalid, R"(a role must be a JSON object of the form {{"grants": [...]}})");
  }
  CO_TRY_ASSIGN(const auto grants, read_grants(request["grants"]));
  const std::string name(context.path("role"));
  CO_TRY(co_await service::set_role(context.session, name, grants));
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> delete_role(Context& context) {
  const std::string name(context.path("role"));
  CO_TRY(co_await service::delete_role(context.session, name));
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> who_am_i(Context& context) {
  CO_TRY_ASSIGN(const service::Identity identity, service::who_is(context.session));
  Json reply = identity.token ? json_of(context.session.token_id(), *identity.token) : Json{{"id", nullptr}};
  reply["access_control"] = identity.access_control;
  reply["grants"] = json_of(context.session.permissions().grants());
  context.exchange.respond(200, json_type, json_line(reply));
  co_return ok;
}

}  // namespace

void add_access_routes(Routes& routes) {
  routes.push_back({"GET", "/tokens", Right::admin, list_tokens, "Lists the tokens, without their secret parts"});
  routes.push_back(
      {"POST", "/tokens", Right::admin, create_token, "Creates a token, and shows it once", {.body = json_type}});
  routes.push_back({"DELETE", "/tokens/{id}", Right::admin, revoke_token, "Revokes a token"});
  routes.push_back({"GET", "/roles", Right::admin, list_roles, "Lists the roles"});
  routes.push_back({"PUT", "/roles/{role}", Right::admin, set_role, "Sets the grants of a role", {.body = json_type}});
  routes.push_back({"DELETE", "/roles/{role}", Right::admin, delete_role, "Deletes a role that no token has"});
  routes.push_back(
      {"GET", "/whoami", Right::none, who_am_i, "Shows what the caller may do", {.check = Check::handler}});
}

}  // namespace dendro
