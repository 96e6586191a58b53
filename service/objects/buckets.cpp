#include "service/objects/buckets.h"

#include <algorithm>

#include "base/text.h"
#include "formats/properties.h"
#include "formats/url.h"
#include "ring/placement/topology.h"
#include "service/operations/operations.h"

namespace dendro::service {
namespace {

using SettingsEdit = std::function<Status(BucketSettings&)>;

bool has_type(Coordinator& cluster, std::string_view type) {
  return type == default_type || Vitals(cluster).topology()->document().has_type(type);
}

Status require_type(Coordinator& cluster, std::string_view type) {
  if (has_type(cluster, type)) return ok;
  return error(Errc::not_found, "Unknown bucket type: {}", url_encode(type)).because(Cause::no_such_type);
}

Result<Coordinator*> authorize_part_in_type(Session& session, std::string_view type) {
  const auto in_type = [&](const Grant& grant) {
    return grant.realm == Realm::bucket && (grant.type == type || grant.type == "*");
  };
  if (std::ranges::any_of(session.permissions().grants(), in_type)) return session.authorize_somewhere(Right::none);
  return session.authorize(Right::read, Resource::cluster());
}

Objections objections_to_changes(Coordinator& cluster, const BucketId& bucket, const Json& changes) {
  const Admin admin(cluster);
  const bool exists = has_type(cluster, bucket.type);
  BucketSettings own = exists ? admin.own_settings(bucket) : settings_of_new_type();
  Objections reasons;
  for (const auto& change : changes.items()) {
    if (const char* reason = set_property(own, change.key(), change.value())) reasons[change.key()] = reason;
  }
  if (!reasons.empty()) return reasons;
  const BucketProps before = admin.settings(bucket).props;
  if (!bucket.name.empty()) own.props = inherit(own.props, admin.settings({bucket.type, {}}).props);
  return objections_to(exists ? &before : nullptr, own.props);
}

}  // namespace

Result<Coordinator*> authorize_bucket(Session& session, Right right, std::string_view type, std::string_view bucket) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize(right, Resource::bucket(type, bucket)));
  TRY(require_type(*cluster, type));
  TRY(check_bucket(type, bucket));
  return cluster;
}

Result<Coordinator*> find_bucket(Session& session, std::string_view type, std::string_view bucket) {
  TRY(session.authorize_any_right(Resource::bucket(type, bucket)));
  return authorize_bucket(session, Right::none, type, bucket);
}

Result<std::vector<std::string>> list_types(Session& session) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::none));
  std::vector<std::string> types;
  if (authorize_part_in_type(session, default_type)) types.emplace_back(default_type);
  const auto topology = Vitals(*cluster).topology();
  for (const auto& [bucket, props] : topology->document().buckets) {
    if (bucket.name.empty() && authorize_part_in_type(session, bucket.type)) types.push_back(bucket.type);
  }
  return types;
}

Result<Coordinator*> authorize_type(Session& session, std::string_view type) {
  TRY_ASSIGN(Coordinator* const cluster, authorize_part_in_type(session, type));
  TRY(require_type(*cluster, type));
  return cluster;
}

// A type's settings reach all its buckets, so only the cluster's administrator may change them.
Result<Coordinator*> authorize_settings(Session& session, const BucketId& bucket) {
  if (!bucket.name.empty()) return authorize_bucket(session, Right::admin, bucket.type, bucket.name);
  TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  if (Resource::bucket(bucket.type, "any").realm != Realm::bucket || bucket.type == "*") {
    return error(Errc::invalid, "{} is reserved, and cannot name a bucket type", in_quotes(bucket.type));
  }
  TRY(check_bucket_or_type(bucket));
  return cluster;
}

Result<std::string> bucket_properties(Session& session, const BucketId& bucket) {
  TRY_ASSIGN(Coordinator* const cluster, bucket.name.empty()
                                             ? authorize_type(session, bucket.type)
                                             : authorize_bucket(session, Right::read, bucket.type, bucket.name));
  Json properties = properties_json(bucket, Admin(*cluster).settings(bucket));
  if (bucket.type != default_type)
    properties["claimant"] = Vitals(*cluster).topology()->document().members.front().address;
  return properties.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Task<Result<Objections>> set_properties(Session& session, const BucketId& bucket, const Json& changes) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_settings(session, bucket));
  if (Objections reasons = objections_to_changes(*cluster, bucket, changes); !reasons.empty()) co_return reasons;
  // The nodes' memory is shared by all customers.
  if (changes.contains("memory_limit") || (changes.contains("backend") && changes["backend"] != "disk")) {
    CO_TRY(session.authorize(Right::admin, Resource::cluster()));
  }
  const SettingsEdit apply = [&changes](BucketSettings& settings) {
    for (const auto& change : changes.items()) set_property(settings, change.key(), change.value());
    return ok;
  };
  Admin admin(*cluster);
  const std::string listed = changes.dump(-1, ' ', false, Json::error_handler_t::replace);
  SettingChange change = bucket.name.empty() ? SettingChange{"type set", bucket.type + " " + listed}
                                             : SettingChange{"bucket set", listed, {bucket}};
  CO_TRY(co_await recorded(session, std::move(change), admin.edit_bucket(bucket, apply)));
  co_return Objections();
}

Task<Status> reset_properties(Session& session, const BucketId& bucket) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_settings(session, bucket));
  const SettingsEdit reset = [](BucketSettings& settings) {
    settings = {};
    return ok;
  };
  Admin admin(*cluster);
  SettingChange change{"bucket reset", "", {bucket}};
  co_return co_await recorded(session, std::move(change), admin.edit_bucket(bucket, reset));
}

}  // namespace dendro::service
