// Tokens and roles.
#pragma once

#include "service/session.h"

namespace dendro::service {

// All but who_is() take `admin` on the cluster. Each change is logged with who made it.

// An open node takes no tokens and no roles: they would guard nothing now, and anybody could plant one for later.
Status check_takes_tokens(Session& session);

// Sets the token's hash. Its text is kept nowhere, so the caller must pass it on.
Task<Result<MintedToken>> create_token(Session& session, Token token);
Task<Status> revoke_token(Session& session, const std::string& id);
Task<Status> set_role(Session& session, const std::string& name, const std::vector<Grant>& grants);
Task<Status> delete_role(Session& session, const std::string& name);
// As this node knows them. Any thread may read the list.
Result<std::shared_ptr<const AccessList>> tokens_and_roles(Session& session);

struct Identity {
  bool access_control = false;
  std::optional<Token> token;  // Empty for the secret, and on an open node.
};
Result<Identity> who_is(Session& session);

}  // namespace dendro::service
