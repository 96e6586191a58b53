#include "service/admin/access.h"

#include <array>

#include "formats/log_format.h"
#include "ring/placement/topology.h"
#include "service/operations/operations.h"

namespace dendro::service {
namespace {

bool has_access_control(const Session& session) { return !session.commons().secrets.empty(); }

Result<Tokens> authorize_tokens(Session& session) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  return Tokens(*cluster);
}

// Each company, table and bucket that the grants name exactly may read of the change.
SettingChange change_to_grants(std::string action, std::string detail, const std::vector<Grant>& grants) {
  std::set<BucketId> owners;
  for (const Grant& grant : grants) {
    if (!grant.name.ends_with('*') && grant.type != "*") owners.insert(owner_named_by(grant));
  }
  return {std::move(action), std::move(detail), {owners.begin(), owners.end()}};
}

std::vector<Grant> grants_of_token(const AccessList& list, const std::string& id) {
  const auto token = list.tokens.find(id);
  return token == list.tokens.end() ? std::vector<Grant>() : Permissions(list, token->second).grants();
}

std::vector<Grant> grants_of_role(const AccessList& list, const std::string& name) {
  return list.roles.contains(name) ? list.roles.at(name) : std::vector<Grant>();
}

void log_change(const Session& session, std::string_view event, std::string_view what, const std::string& name) {
  const std::array<LogField, 3> fields{{{what, name},
                                        {"by", session.token_id().empty() ? "secret" : session.token_id()},
                                        {"client", session.requester().client()}}};
  log_event(LogLevel::info, event, fields);
}

}  // namespace

Status check_takes_tokens(Session& session) {
  if (has_access_control(session)) return ok;
  return error(Errc::conflict, "this node has no access control; start every node with --secret-file first");
}

Task<Result<MintedToken>> create_token(Session& session, Token token) {
  CO_TRY_ASSIGN(Tokens tokens, authorize_tokens(session));
  CO_TRY(check_takes_tokens(session));
  MintedToken minted = mint_token();
  token.hash = minted.hash;
  SettingChange change =
      change_to_grants("token create", minted.id, Permissions(tokens.topology()->document().access, token).grants());
  CO_TRY(co_await recorded(session, std::move(change), tokens.add(minted.id, token)));
  log_change(session, "token created", "token", minted.id);
  co_return minted;
}

Task<Status> revoke_token(Session& session, const std::string& id) {
  CO_TRY_ASSIGN(Tokens tokens, authorize_tokens(session));
  SettingChange change =
      change_to_grants("token revoke", id, grants_of_token(tokens.topology()->document().access, id));
  CO_TRY(co_await recorded(session, std::move(change), tokens.revoke(id)));
  log_change(session, "token revoked", "token", id);
  co_return ok;
}

Task<Status> set_role(Session& session, const std::string& name, const std::vector<Grant>& grants) {
  CO_TRY_ASSIGN(Tokens tokens, authorize_tokens(session));
  CO_TRY(check_takes_tokens(session));
  std::vector<Grant> both = grants_of_role(tokens.topology()->document().access, name);
  both.insert(both.end(), grants.begin(), grants.end());
  SettingChange change = change_to_grants("role set", name, both);
  CO_TRY(co_await recorded(session, std::move(change), tokens.set_role(name, grants)));
  log_change(session, "role set", "role", name);
  co_return ok;
}

Task<Status> delete_role(Session& session, const std::string& name) {
  CO_TRY_ASSIGN(Tokens tokens, authorize_tokens(session));
  SettingChange change =
      change_to_grants("role delete", name, grants_of_role(tokens.topology()->document().access, name));
  CO_TRY(co_await recorded(session, std::move(change), tokens.delete_role(name)));
  log_change(session, "role deleted", "role", name);
  co_return ok;
}

Result<std::shared_ptr<const AccessList>> tokens_and_roles(Session& session) {
  TRY_ASSIGN(const Tokens tokens, authorize_tokens(session));
  const std::shared_ptr<const Topology>& topology = tokens.topology();
  return std::shared_ptr<const AccessList>(topology, &topology->document().access);
}

Result<Identity> who_is(Session& session) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::none));
  Identity identity{.access_control = has_access_control(session)};
  const auto& tokens = Tokens(*cluster).topology()->document().access.tokens;
  if (const auto own = tokens.find(session.token_id()); own != tokens.end()) identity.token = own->second;
  return identity;
}

}  // namespace dendro::service
