#include "ring/document/access.h"

#include <algorithm>

#include "base/limits_access.h"
#include "ring/document/schema.h"

namespace dendro {
namespace {

constexpr std::string_view any = "*";

bool gives(const Grant& grant, Right right) {
  return (grant.rights & (static_cast<unsigned>(right) | static_cast<unsigned>(Right::admin))) != 0;
}

bool covers(const Grant& grant, const Resource& resource) {
  if (grant.realm != resource.realm) return false;
  if (grant.realm == Realm::cluster) return true;
  if (grant.realm == Realm::bucket && grant.type != any && grant.type != resource.type) return false;
  const std::string_view name = grant.name;
  if (grant.realm == Realm::company || !name.ends_with(any)) return name == any || name == resource.name;
  return resource.name.starts_with(name.substr(0, name.size() - 1));
}

// Whether each record that meets `narrow` is sure to meet `wide`.
bool is_as_wide(const GrantMatch& wide, const GrantMatch& narrow) { return std::ranges::includes(narrow, wide); }

// The fields that the grants give of every record that meets the match.
FieldGroups groups_within(const GrantMatch& match, const std::vector<const Grant*>& grants) {
  std::set<std::string> names;
  for (const Grant* const grant : grants) {
    if (!is_as_wide(grant->match, match)) continue;
    if (grant->groups.empty()) return {true, {}};
    names.insert(grant->groups.begin(), grant->groups.end());
  }
  return {false, {names.begin(), names.end()}};
}

FieldGroups common_groups(const FieldGroups& a, const FieldGroups& b) {
  if (a.all || b.all) return a.all ? b : a;
  FieldGroups common;
  std::ranges::set_intersection(a.names, b.names, std::back_inserter(common.names));
  return common;
}

std::size_t bytes_of_match(const Grant& grant) {
  std::size_t bytes = 0;
  for (const auto& [field, condition] : grant.match) bytes += field.size() + condition.size();
  return bytes;
}

Status check_match(const Grant& grant) {
  if (grant.match.empty()) return ok;
  if (grant.realm != Realm::table || gives(grant, Right::admin))
    return error(Errc::invalid, "a match goes only with reading or writing a table");
  if (bytes_of_match(grant) <= limits::match_bytes) return ok;
  return error(Errc::too_large, "a grant's match has at most {} bytes", limits::match_bytes);
}

Status check_name(std::string_view what, std::string_view name, std::size_t limit) {
  if (!name.empty() && name.size() <= limit) return ok;
  return error(Errc::invalid, "the name of a {} must have from 1 to {} bytes", what, limit);
}

Status check_grant(const Grant& grant) {
  constexpr unsigned all_rights = 7;
  if (grant.realm > Realm::table) return error(Errc::invalid, "a grant is of an unknown kind");
  if (grant.rights == 0 || grant.rights > all_rights) {
    return error(Errc::invalid, "a grant must give some of the rights read, write and admin");
  }
  if (grant.realm == Realm::cluster && (grant.rights & static_cast<unsigned>(Right::write)) != 0 &&
      !gives(grant, Right::admin)) {
    return error(Errc::invalid, "the rights on the cluster are read, for monitoring, and admin");
  }
  if (grant.realm != Realm::cluster) TRY(check_name(name_of(grant.realm), grant.name, limits::bucket_name_bytes));
  if (grant.realm == Realm::bucket) {
    TRY(check_name("bucket type", grant.type, limits::bucket_name_bytes));
    if (const Realm realm = Resource::bucket(grant.type, grant.name).realm; realm != Realm::bucket) {
      return error(Errc::invalid, "the bucket type {} is reserved: give the right on the {}", grant.type,
                   name_of(realm));
    }
  }
  if (!grant.groups.empty() && (grant.realm != Realm::table || gives(grant, Right::admin))) {
    return error(Errc::invalid, "groups of fields go only with reading or writing a table");
  }
  if (grant.groups.size() > limits::grants_max) {
    return error(Errc::too_large, "a grant names at most {} groups", limits::grants_max);
  }
  for (const std::string& group : grant.groups) TRY(check_name("group", group, limits::label_bytes));
  return check_match(grant);
}

Status check_grants(const std::vector<Grant>& grants) {
  if (grants.size() > limits::grants_max) {
    return error(Errc::too_large, "a token or a role has at most {} grants", limits::grants_max);
  }
  for (const Grant& grant : grants) TRY(check_grant(grant));
  return ok;
}

}  // namespace

Resource Resource::bucket(std::string_view type, std::string_view name) {
  if (type == sensors_type) return company(name);
  if (type == tables_type) return table(name);
  return {Realm::bucket, type, name};
}

bool FieldGroups::contains(std::string_view group) const {
  return all || std::binary_search(names.begin(), names.end(), group);
}

Permissions::Permissions(const AccessList& list, const Token& token) : grants_(token.grants) {
  for (const std::string& name : token.roles) {
    const auto role = list.roles.find(name);
    if (role != list.roles.end()) grants_.insert(grants_.end(), role->second.begin(), role->second.end());
  }
  everything_ = allows(Right::admin, Resource::cluster());
}

const Permissions& Permissions::everything() {
  static const Permissions all({}, {.grants = {{.rights = static_cast<std::uint8_t>(Right::admin)}}});
  return all;
}

bool Permissions::allows(Right right, const Resource& resource) const {
  return everything_ || right == Right::none || std::ranges::any_of(grants_, [&](const Grant& grant) {
           return gives(grant, right) && covers(grant, resource);
         });
}

Status Permissions::require(Right right, const Resource& resource) const {
  if (allows(right, resource)) return ok;
  return error(Errc::forbidden, "this token lacks the right \"{}\" on {} {}", name_of(right),
               resource.realm == Realm::cluster ? "the" : "that", name_of(resource.realm));
}

bool Permissions::allows_somewhere(Right right) const {
  return right == Right::none || std::ranges::any_of(grants_, [&](const Grant& grant) { return gives(grant, right); });
}

bool Permissions::allows_throughout(Right right, const Resource& resource) const {
  return resource.realm == Realm::table ? reach(right, resource.name).has_every_record() : allows(right, resource);
}

TableReach Permissions::reach(Right right, std::string_view table) const {
  if (everything_) return {{true, {}}, {GrantMatch()}};
  std::vector<const Grant*> given;
  for (const Grant& grant : grants_) {
    if (gives(grant, right) && covers(grant, Resource::table(table))) given.push_back(&grant);
  }
  std::set<GrantMatch> matches;
  for (const Grant* const grant : given) matches.insert(grant->match);
  TableReach reach{.groups = {.all = !given.empty()}};
  for (const GrantMatch& match : matches) {
    if (std::ranges::any_of(reach.matches, [&](const GrantMatch& wider) { return is_as_wide(wider, match); })) continue;
    reach.matches.push_back(match);
    reach.groups = common_groups(reach.groups, groups_within(match, given));
  }
  return reach;
}

bool TableReach::covers(const TableReach& other) const {
  const auto has_records = [&](const GrantMatch& theirs) {
    return std::ranges::any_of(matches, [&](const GrantMatch& own) { return is_as_wide(own, theirs); });
  };
  return common_groups(groups, other.groups) == other.groups && std::ranges::all_of(other.matches, has_records);
}

std::set<std::string> matched_fields(const AccessList& list, std::string_view table) {
  std::set<std::string> fields;
  const auto add = [&](const std::vector<Grant>& grants) {
    for (const Grant& grant : grants) {
      if (grant.match.empty() || !covers(grant, Resource::table(table))) continue;
      for (const auto& [field, condition] : grant.match) fields.insert(field);
    }
  };
  for (const auto& [id, token] : list.tokens) add(token.grants);
  for (const auto& [name, grants] : list.roles) add(grants);
  return fields;
}

std::string_view name_of(Right right) {
  return right == Right::read ? "read" : right == Right::write ? "write" : right == Right::admin ? "admin" : "none";
}

std::string_view name_of(Realm realm) {
  if (realm == Realm::cluster) return "cluster";
  return realm == Realm::company ? "company" : realm == Realm::bucket ? "bucket" : "table";
}

Status check_access(const AccessList& list) {
  if (list.tokens.size() > limits::tokens_max || list.roles.size() > limits::roles_max) {
    return error(Errc::too_large, "a cluster holds at most {} tokens and {} roles", limits::tokens_max,
                 limits::roles_max);
  }
  std::size_t entries = 0;
  const auto count = [&](const std::vector<Grant>& grants) {
    for (const Grant& grant : grants) entries += 1 + grant.groups.size() + bytes_of_match(grant) / limits::label_bytes;
  };
  for (const auto& [name, grants] : list.roles) {
    TRY(check_name("role", name, limits::label_bytes));
    TRY(check_grants(grants));
    count(grants);
  }
  for (const auto& [id, token] : list.tokens) {
    TRY(check_grants(token.grants));
    count(token.grants);
    entries += token.roles.size();
    if (token.label.size() > limits::label_bytes || token.roles.size() > limits::token_roles_max) {
      return error(Errc::too_large, "a token has at most {} roles, and a label of {} bytes", limits::token_roles_max,
                   limits::label_bytes);
    }
    for (const std::string& role : token.roles) {
      if (!list.roles.contains(role)) return error(Errc::not_found, "there is no role \"{}\"", role);
    }
  }
  if (entries > limits::cluster_grants_max) {
    return error(Errc::too_large, "a cluster holds at most {} grants", limits::cluster_grants_max);
  }
  return ok;
}

void forget_company(AccessList& list, std::string_view company) {
  if (company == any) return;
  const auto on_it = [&](const Grant& grant) { return grant.realm == Realm::company && grant.name == company; };
  const auto beyond_it = [&](const Grant& grant) {
    return grant.realm == Realm::cluster || (grant.realm == Realm::company && grant.name != company);
  };
  std::erase_if(list.tokens, [&](const auto& entry) {
    const Permissions permissions(list, entry.second);
    return std::ranges::any_of(permissions.grants(), on_it) && std::ranges::none_of(permissions.grants(), beyond_it);
  });
  for (auto& [id, token] : list.tokens) std::erase_if(token.grants, on_it);
  for (auto& [name, grants] : list.roles) std::erase_if(grants, on_it);
}

}  // namespace dendro
