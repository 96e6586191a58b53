#include "coordinator/admin/tokens.h"

#include <algorithm>

#include "coordinator/cluster/control.h"

namespace dendro {

const std::shared_ptr<const Topology>& Tokens::topology() const { return coordinator_.peers.topology(); }

bool Tokens::has_passed(std::int64_t time) const { return coordinator_.time() >= time; }

template <class Edit>
Task<Status> Tokens::change(Edit edit) {
  DocumentEdit of_document = [&](Document& document) { return edit(document.access); };
  CO_TRY(co_await coordinator_.control->propose(coordinator_, std::move(of_document)));
  co_return ok;
}

Task<Status> Tokens::add(const std::string& id, const Token& token) {
  return change([&](AccessList& list) -> Status {
    if (list.tokens.emplace(id, token).first->second.hash == token.hash) return ok;
    return error(Errc::unavailable, "another token has the same id");
  });
}

Task<Status> Tokens::revoke(const std::string& id) {
  return change([&id, seen = false](AccessList& list) mutable -> Status {
    seen = list.tokens.erase(id) > 0 || seen;
    if (seen) return ok;
    return error(Errc::not_found, "there is no token with that id");
  });
}

Task<Status> Tokens::set_role(const std::string& name, const std::vector<Grant>& grants) {
  return change([&](AccessList& list) -> Status {
    list.roles[name] = grants;
    return ok;
  });
}

Task<Status> Tokens::delete_role(const std::string& name) {
  return change([&name, seen = false](AccessList& list) mutable -> Status {
    for (const auto& [id, token] : list.tokens) {
      if (std::ranges::count(token.roles, name) > 0) {
        return error(Errc::conflict, "the token {} still has this role; revoke it first", id);
      }
    }
    seen = list.roles.erase(name) > 0 || seen;
    if (seen) return ok;
    return error(Errc::not_found, "there is no role of that name");
  });
}

}  // namespace dendro
