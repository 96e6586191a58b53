#include "coordinator/admin/tokens.h"

#include <algorithm>

#include "coordinator/cluster/control.h"

namespace dendro {
namespace {

// So that undoing a drop leaves the role as it has been set since.
void forget_earlier_grants(Document& document, const std::string& role) {
  for (auto& [bucket, dropped] : document.dropped) dropped.taken.roles.erase(role);
}

}  // namespace

const std::shared_ptr<const Topology>& Tokens::topology() const { return coordinator_.peers.topology(); }

std::optional<bool> Tokens::has_passed(std::int64_t time) const {
  return coordinator_.view.clock.sure() ? std::optional(coordinator_.time() >= time) : std::nullopt;
}

template <class Edit>
Task<Status> Tokens::change(Edit edit) {
  DocumentEdit of_document = [&](Document& document) { return edit(document); };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(of_document)));
  co_return ok;
}

Task<Status> Tokens::add(const std::string& id, const Token& token) {
  return change([&](Document& document) -> Status {
    if (document.access.tokens.emplace(id, token).first->second.hash == token.hash) return ok;
    return error(Errc::unavailable, "another token has the same id");
  });
}

Task<Status> Tokens::revoke(const std::string& id) {
  return change([&id, seen = false](Document& document) mutable -> Status {
    seen = seen || document.access.tokens.contains(id);
    // Undoing a drop must not bring it back either.
    for (auto& [bucket, dropped] : document.dropped) seen = dropped.taken.tokens.erase(id) > 0 || seen;
    if (seen) document.revoke(id);
    if (seen) return ok;
    return error(Errc::not_found, "there is no token with that id");
  });
}

Task<Status> Tokens::set_role(const std::string& name, const std::vector<Grant>& grants) {
  return change([&](Document& document) -> Status {
    document.access.roles[name] = grants;
    forget_earlier_grants(document, name);
    return ok;
  });
}

Task<Status> Tokens::delete_role(const std::string& name) {
  return change([&name, seen = false](Document& document) mutable -> Status {
    AccessList& list = document.access;
    for (const auto& [id, token] : list.tokens) {
      if (std::ranges::count(token.roles, name) > 0) {
        return error(Errc::conflict, "the token {} still has this role; revoke it first", id);
      }
    }
    seen = list.roles.erase(name) > 0 || seen;
    forget_earlier_grants(document, name);
    if (seen) return ok;
    return error(Errc::not_found, "there is no role of that name");
  });
}

}  // namespace dendro
