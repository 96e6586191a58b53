#include "formats/admin/access_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/text/time_text.h"
#include "ring/key.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

constexpr std::array all_rights{Right::read, Right::write, Right::admin};

std::vector<std::string_view> names_of(std::uint8_t rights) {
  std::vector<std::string_view> names;
  for (const Right right : all_rights) {
    if ((rights & static_cast<unsigned>(right)) != 0) names.push_back(name_of(right));
  }
  return names;
}

// A misspelt limit must not give a token more than was meant.
Status check_members(const Json& object, std::string_view what, std::initializer_list<std::string_view> known) {
  if (!object.is_object()) return error(Errc::invalid, "{} must be a JSON object", what);
  for (const auto& member : object.items()) {
    if (std::ranges::count(known, member.key()) > 0) continue;
    return error(Errc::invalid, "{} has no member {}; it takes {}", what, in_quotes(member.key()),
                 fmt::join(known, ", "));
  }
  return ok;
}

Result<std::string> text_at(const Json& object, const std::string& name, std::string_view absent = {}) {
  if (!object.contains(name)) return std::string(absent);
  if (!object[name].is_string()) return error(Errc::invalid, "\"{}\" must be a string", name);
  return object[name].get<std::string>();
}

Result<std::vector<std::string>> texts_at(const Json& object, const std::string& name) {
  const Json list = object.value(name, Json::array());
  if (list.is_array() && std::all_of(list.begin(), list.end(), [](const Json& item) { return item.is_string(); })) {
    return list.get<std::vector<std::string>>();
  }
  return error(Errc::invalid, "\"{}\" must be an array of strings", name);
}

Result<Grant> read_grant(const Json& json) {
  TRY(check_members(json, "a grant", {"company", "bucket", "type", "table", "groups", "match", "cluster", "rights"}));
  Grant grant;
  std::size_t named = 0;
  for (const Realm realm : {Realm::cluster, Realm::company, Realm::bucket, Realm::table}) {
    const std::string member(name_of(realm));
    if (!json.contains(member) || (realm == Realm::cluster && json[member] != true)) continue;
    ++named;
    grant.realm = realm;
    if (realm == Realm::cluster) continue;
    TRY_ASSIGN(grant.name, text_at(json, member));
  }
  if (named != 1)
    return error(Errc::invalid, R"(a grant must have one of "company", "bucket", "table" and "cluster": true)");
  if (grant.realm == Realm::company) TRY(check_sensor_name("company", grant.name));
  if (grant.realm == Realm::bucket) {
    TRY_ASSIGN(grant.type, text_at(json, "type", default_type));
  } else if (json.contains("type")) {
    return error(Errc::invalid, "only a grant on a bucket has a type");
  }
  TRY_ASSIGN(grant.groups, texts_at(json, "groups"));
  if (json.contains("groups") && grant.groups.empty()) {
    return error(Errc::invalid, "\"groups\" is empty; leave it out to mean every field");
  }
  if (json.contains("match")) {
    TRY_ASSIGN(grant.match, read_grant_match(json["match"]));
  }
  TRY_ASSIGN(const auto rights, texts_at(json, "rights"));
  TRY_ASSIGN(grant.rights, rights_named(rights));
  return grant;
}

// Whether it has the form of a condition of a query. Only a table's definition can tell if it fits the field.
bool is_condition(const Json& json) {
  const auto is_value = [](const Json& item) { return item.is_primitive(); };
  if (!json.is_object()) return std::all_of(json.begin(), json.end(), is_value);
  constexpr std::array<std::string_view, 6> taking_one{"gt", "gte", "lt", "lte", "prefix", "text"};
  for (const auto& member : json.items()) {
    const std::string& name = member.key();
    const Json& operand = member.value();
    const bool fits = name == "not" ? is_condition(operand)
                      : name == "any" || name == "all"
                          ? !operand.is_object() && is_condition(operand)
                          : std::ranges::count(taking_one, name) > 0 && is_value(operand) && !operand.is_null();
    if (!fits) return false;
  }
  return !json.empty();
}

Json json_of_match(const GrantMatch& match) {
  Json json = Json::object();
  for (const auto& [field, condition] : match) json[field] = Json::parse(condition, nullptr, false);
  return json;
}

std::string compact_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

Result<GrantMatch> read_grant_match(const Json& json) {
  if (!json.is_object() || json.empty())
    return error(Errc::invalid,
                 "\"match\" must be an object with a condition for a field; leave it out to mean every record");
  GrantMatch match;
  for (const auto& member : json.items()) {
    const std::string& field = member.key();
    if (field.empty() || field.starts_with('_'))
      return error(Errc::invalid, "a grant's match takes only a table's fields, and {} can be none", in_quotes(field));
    if (!is_condition(member.value()))
      return error(Errc::invalid, "the match for {} is no condition that a query takes", in_quotes(field));
    match[field] = compact_text(member.value());
  }
  return match;
}

Result<std::uint8_t> rights_named(const std::vector<std::string>& names) {
  std::uint8_t rights = 0;
  for (const std::string& name : names) {
    const auto* right = std::ranges::find(all_rights, name, [](Right each) { return name_of(each); });
    if (right == all_rights.end()) {
      return error(Errc::invalid, "there is no right {}: the rights are read, write and admin", in_quotes(name));
    }
    rights |= static_cast<std::uint8_t>(*right);
  }
  return rights;
}

std::string grant_text(const Grant& grant) {
  std::string text = fmt::format("{} on {}", fmt::join(names_of(grant.rights), ","), name_of(grant.realm));
  if (grant.realm != Realm::cluster) text += " " + grant.name;
  if (grant.realm == Realm::bucket && grant.type != default_type) text += " of type " + grant.type;
  if (!grant.groups.empty()) text += fmt::format(" (groups {})", fmt::join(grant.groups, ","));
  if (!grant.match.empty()) text += " matching " + compact_text(json_of_match(grant.match));
  return text;
}

Json json_of(const std::vector<Grant>& grants) {
  Json list = Json::array();
  for (const Grant& grant : grants) {
    Json& json = list.emplace_back();
    json[std::string(name_of(grant.realm))] = grant.realm == Realm::cluster ? Json(true) : Json(grant.name);
    json["rights"] = names_of(grant.rights);
    if (grant.realm == Realm::bucket) json["type"] = grant.type;
    if (!grant.groups.empty()) json["groups"] = grant.groups;
    if (!grant.match.empty()) json["match"] = json_of_match(grant.match);
  }
  return list;
}

Result<std::vector<Grant>> read_grants(const Json& list) {
  if (!list.is_array()) return error(Errc::invalid, "\"grants\" must be an array");
  std::vector<Grant> grants;
  for (const Json& json : list) {
    auto grant = read_grant(json);
    if (!grant) return error(Errc::invalid, "grant {}: {}", grants.size() + 1, grant.error().message);
    grants.push_back(std::move(*grant));
  }
  return grants;
}

Json json_of(const std::string& id, const Token& token) {
  return {{"id", id},
          {"label", token.label},
          {"grants", json_of(token.grants)},
          {"roles", token.roles},
          {"created", time_text(token.created)},
          {"expires", token.expires ? Json(time_text(*token.expires)) : Json()},
          {"rate", token.rate != 0 ? Json(token.rate) : Json()}};
}

Result<Token> read_token_request(const Json& request, std::int64_t now) {
  TRY(check_members(request, "a token", {"grants", "roles", "label", "expires_in", "rate"}));
  Token token{.created = now - now % nanos_per_second};
  TRY_ASSIGN(token.grants, read_grants(request.value("grants", Json::array())));
  TRY_ASSIGN(token.roles, texts_at(request, "roles"));
  if (token.grants.empty() && token.roles.empty()) return error(Errc::invalid, "a token needs grants or roles");
  TRY_ASSIGN(token.label, text_at(request, "label"));
  if (request.contains("expires_in")) {
    TRY_ASSIGN(const std::string text, text_at(request, "expires_in"));
    const Nanos lifetime = whole_duration(text).value_or(0);
    if (lifetime < nanos_per_second || lifetime > all_time.to - now) {
      return error(Errc::invalid, "a token's lifetime must be such as 30m, 12h or 90d, not {}", in_quotes(text));
    }
    token.expires = token.created + lifetime;
  }
  if (request.contains("rate")) {
    const Json& rate = request["rate"];
    if (!rate.is_number_unsigned() || rate < 1 || rate > UINT32_MAX) {
      return error(Errc::invalid, "a token's rate must be a whole number of requests a second, from 1");
    }
    token.rate = rate.get<std::uint32_t>();
  }
  return token;
}

}  // namespace dendro
