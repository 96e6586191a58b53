// The routes behind `dendro token` and `dendro role`.
#include "base/await.h"
#include "base/limits_http.h"
#include "formats/admin/access_json.h"
#include "formats/log_format.h"
#include "http/routes/server_state.h"
#include "service/callers.h"

namespace dendro {
namespace {

bool access_control(const Context& context) { return !context.operations.server.credentials.secrets.empty(); }

void audit(const Context& context, std::string_view event, std::string_view what, std::string_view name) {
  const std::array<LogField, 3> fields{{{what, std::string(name)},
                                        {"by", std::string(context.token_id.empty() ? "secret" : context.token_id)},
                                        {"client", context.exchange.client()}}};
  log_event(LogLevel::info, event, fields);
}

// An open node takes no tokens: they would guard nothing now, and anybody could plant one for later.
Task<Result<Json>> read_request(Context& context) {
  if (!access_control(context)) {
    co_return error(Errc::conflict, "this node has no access control; start every node with --secret-file first");
  }
  CO_TRY(context.query.allow_only({}));
  CO_TRY_ASSIGN(const std::string body, co_await context.exchange.read_all(limits::settings_body_bytes));
  co_return parse_json(body);
}

Task<Status> create_token(Context& context) {
  CO_TRY_ASSIGN(const Json request, co_await read_request(context));
  CO_TRY_ASSIGN(Token token, read_token_request(request, context.loop.wall_clock()));
  const MintedToken minted = mint_token();
  token.hash = minted.hash;
  CO_TRY(co_await context.operations.tokens.add(minted.id, token));
  audit(context, "token created", "token", minted.id);
  Json reply = json_of(minted.id, token);
  reply["token"] = minted.text;
  context.exchange.add_header("Cache-Control", "no-store");
  context.exchange.respond(201, json_type, json_line(reply));
  co_return ok;
}

Task<Status> list_tokens(Context& context) {
  const auto topology = context.operations.tokens.topology();
  const auto print = [&] {
    Json list = Json::array();
    for (const auto& [id, token] : topology->document().access.tokens) list.push_back(json_of(id, token));
    return json_line(list);
  };
  const std::string body = co_await context.compute(print);
  context.exchange.respond(200, json_type, body);
  co_return ok;
}

Task<Status> revoke_token(Context& context) {
  const std::string id(context.path("id"));
  CO_TRY(co_await context.operations.tokens.revoke(id));
  audit(context, "token revoked", "token", id);
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> list_roles(Context& context) {
  Json list = Json::array();
  for (const auto& [name, grants] : context.operations.tokens.topology()->document().access.roles) {
    list.push_back({{"role", name}, {"grants", json_of(grants)}});
  }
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
  CO_TRY(co_await context.operations.tokens.set_role(name, grants));
  audit(context, "role set", "role", name);
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> delete_role(Context& context) {
  const std::string name(context.path("role"));
  CO_TRY(co_await context.operations.tokens.delete_role(name));
  audit(context, "role deleted", "role", name);
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> who_am_i(Context& context) {
  const auto& tokens = context.operations.tokens.topology()->document().access.tokens;
  const auto token = tokens.find(std::string(context.token_id));
  Json reply = token != tokens.end() ? json_of(token->first, token->second) : Json{{"id", nullptr}};
  reply["access_control"] = access_control(context);
  reply["grants"] = json_of(context.caller->grants());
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
