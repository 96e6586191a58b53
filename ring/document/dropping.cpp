#include "ring/document/dropping.h"

namespace dendro {
namespace {

bool names_company(const Grant& grant, std::string_view company) {
  return grant.realm == Realm::company && grant.name == company && company != "*";
}

AccessList take_access(Document& document, const std::string& company) {
  const AccessList before = document.access;
  forget_company(document.access, company);
  AccessList taken;
  for (const auto& [id, token] : before.tokens) {
    const auto now = document.access.tokens.find(id);
    if (now == document.access.tokens.end() || now->second != token) taken.tokens[id] = token;
    if (now == document.access.tokens.end()) document.revoke(id);
  }
  for (const auto& [name, grants] : before.roles) {
    if (document.access.roles[name] != grants) taken.roles[name] = grants;
  }
  return taken;
}

// A token that is gone was revoked by this drop or by a later one, which keeps the grants that name its own company.
void return_access(Document& document, const std::string& company, const AccessList& taken) {
  const auto add_grants = [&](const std::vector<Grant>& before, std::vector<Grant>& now) {
    std::ranges::copy_if(before, std::back_inserter(now),
                         [&](const Grant& one) { return names_company(one, company); });
  };
  AccessList& access = document.access;
  for (const auto& [name, grants] : taken.roles) add_grants(grants, access.roles[name]);
  for (const auto& [id, before] : taken.tokens) {
    const auto [place, was_revoked] = access.tokens.try_emplace(id, before);
    Token& token = place->second;
    if (was_revoked) {
      std::erase_if(token.grants, [](const Grant& grant) { return names_company(grant, grant.name); });
      std::erase_if(token.roles, [&](const std::string& role) { return !access.roles.contains(role); });
      std::erase(document.revoked_tokens, id);
    }
    add_grants(before.grants, token.grants);
  }
}

}  // namespace

bool has_grant_on_company(const Document& document, const std::string& company) {
  const auto on_it = [&](const Grant& grant) { return names_company(grant, company); };
  const auto token_has = [&](const auto& token) { return std::ranges::any_of(token.second.grants, on_it); };
  const auto role_has = [&](const auto& role) { return std::ranges::any_of(role.second, on_it); };
  return std::ranges::any_of(document.access.tokens, token_has) || std::ranges::any_of(document.access.roles, role_has);
}

bool knows_company(const Document& document, const std::string& company) {
  return document.companies.contains(company) || document.marks_changed.contains(document.company_bucket(company)) ||
         has_grant_on_company(document, company);
}

void hide_in(Document& document, const BucketId& bucket, std::int64_t until, std::uint64_t count) {
  const std::string name = owner_of(bucket).name;
  Dropped dropped{.until = until, .epoch = document.epoch, .count = count};
  if (bucket.type == tables_type) {
    dropped.table = std::move(document.tables.extract(name).mapped());
  } else {
    if (auto settings = document.companies.extract(name)) dropped.company = std::move(settings.mapped());
    dropped.taken = take_access(document, name);
    document.company_buckets[name] = fmt::format("{}{}{:x}", name, incarnation_mark, document.epoch);
  }
  document.dropped[bucket] = std::move(dropped);
}

void bring_back_in(Document& document, const BucketId& bucket) {
  const std::string name = owner_of(bucket).name;
  Dropped dropped = std::move(document.dropped.extract(bucket).mapped());
  if (dropped.table) {
    dropped.table->version = document.epoch;
    document.tables[name] = std::move(*dropped.table);
    return;
  }
  if (dropped.company) document.companies[name] = std::move(*dropped.company);
  return_access(document, name, dropped.taken);
  document.company_buckets[name] = bucket.name;
  if (bucket.name == name) document.company_buckets.erase(name);
}

void forget_hidden(Document& document, const BucketId& bucket) {
  if (document.dropped.erase(bucket) == 0) return;
  if (bucket.type == tables_type) {
    document.buckets.erase(bucket);
    document.buckets.erase(aliases_bucket(bucket));
  } else {
    document.marks_changed.erase(bucket.name);
  }
}

}  // namespace dendro
