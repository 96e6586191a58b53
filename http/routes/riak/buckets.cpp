// Buckets and bucket types as a whole: their properties, and dropping a bucket.
#include "coordinator/objects/buckets.h"

#include "base/limits_http.h"
#include "base/text.h"
#include "formats/properties.h"
#include "http/routes/riak/riak_routes.h"
#include "http/routes/server_state.h"

namespace dendro {
namespace {

using SettingsEdit = std::function<Status(BucketSettings&)>;

bool type_exists(const Context& context, std::string_view type) {
  return context.operations.vitals.topology()->document().has_type(type);
}

Status respond_json(Context& context, int status, const Json& body) {
  context.exchange.respond(status, json_type, json_line(body));
  return ok;
}

Status respond_with_props(Context& context, const BucketId& bucket) {
  context.exchange.respond(200, json_type, fmt::format("{{\"props\":{}}}\n", properties_text(context, bucket)));
  return ok;
}

Task<Status> get_bucket_props(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  co_return respond_with_props(context, bucket);
}

Task<Status> get_type_props(Context& context) {
  const std::string_view type = context.path("type");
  CO_TRY(require_part_in_type(context, type));
  CO_TRY(require_type(context, type));
  co_return respond_with_props(context, {std::string(type), {}});
}

Task<Status> list_types(Context& context) {
  Json types = Json::array();
  if (require_part_in_type(context, default_type)) types.push_back(default_type);
  const auto topology = context.operations.vitals.topology();
  for (const auto& [bucket, props] : topology->document().buckets) {
    if (bucket.name.empty() && require_part_in_type(context, bucket.type)) types.push_back(bucket.type);
  }
  co_return respond_json(context, 200, {{"types", types}});
}

// By property. Empty if they can all be set.
Json reasons_against(const Context& context, const BucketId& bucket, const Json& changes) {
  const bool exists = type_exists(context, bucket.type);
  BucketSettings own = exists ? context.admin.own_settings(bucket) : settings_of_new_type();
  Json reasons;
  for (const auto& change : changes.items()) {
    if (const char* reason = set_property(own, change.key(), change.value())) reasons[change.key()] = reason;
  }
  if (!reasons.empty()) return reasons;
  const BucketProps before = context.admin.settings(bucket).props;
  if (!bucket.name.empty()) own.props = inherit(own.props, context.admin.settings({bucket.type, {}}).props);
  return objections_to(exists ? &before : nullptr, own.props);
}

Task<Status> edit_props(Context& context, const BucketId& bucket, const SettingsEdit& edit) {
  CO_TRY(co_await context.admin.edit_bucket(bucket, edit));
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> put_props(Context& context, BucketId bucket) {
  CO_TRY(check_bucket_or_type(bucket));
  if (!equals_ignoring_case(media_type(context.header("Content-Type").value_or("")), json_type)) {
    context.exchange.respond(415, text_type, "bucket properties must be sent with Content-Type: application/json\n");
    co_return ok;
  }
  CO_TRY_ASSIGN(const std::string body, co_await context.exchange.read_all(limits::settings_body_bytes));
  const auto request = parse_json(body);
  if (!request || !request->contains("props") || !(*request)["props"].is_object()) {
    co_return Error{Errc::invalid,
                    "bucket PUT must be a JSON object of the form:\n{\"props\":{...bucket properties...}}"};
  }
  const Json& changes = (*request)["props"];
  if (const Json reasons = reasons_against(context, bucket, changes); !reasons.empty())
    co_return respond_json(context, 400, reasons);
  // The nodes' memory is shared by all customers.
  if (changes.contains("memory_limit") || (changes.contains("backend") && changes["backend"] != "disk")) {
    CO_TRY(context.caller->require(Right::admin, Resource::cluster()));
  }
  const SettingsEdit apply = [&changes](BucketSettings& settings) {
    for (const auto& change : changes.items()) set_property(settings, change.key(), change.value());
    return ok;
  };
  co_return co_await edit_props(context, bucket, apply);
}

Task<Status> put_bucket_props(Context& context) {
  auto bucket = bucket_in_path(context);
  if (!bucket && bucket.error().code == Errc::not_found) co_return respond_json(context, 400, "no_type");
  CO_TRY(bucket);
  co_return co_await put_props(context, std::move(*bucket));
}

Task<Status> put_type_props(Context& context) {
  BucketId type{std::string(context.path("type")), {}};
  if (Resource::bucket(type.type, "any").realm != Realm::bucket || type.type == "*") {
    co_return error(Errc::invalid, "{} is reserved, and cannot name a bucket type", in_quotes(type.type));
  }
  co_return co_await put_props(context, std::move(type));
}

Task<Status> reset_props(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  const SettingsEdit reset = [](BucketSettings& settings) {
    settings = {};
    return ok;
  };
  co_return co_await edit_props(context, bucket, reset);
}

Task<Status> drop_bucket(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  // A parameter that was meant to narrow it must not be passed over.
  if (!context.query.parameters().empty()) co_return error(Errc::invalid, "dropping a bucket takes no parameters");
  CO_TRY_ASSIGN(const std::uint64_t deleted, co_await context.buckets.drop(bucket));
  co_return respond_json(context, 200, {{"deleted", deleted}});
}

}  // namespace

std::string properties_text(const Context& context, const BucketId& bucket) {
  Json properties = properties_json(bucket, context.admin.settings(bucket));
  if (bucket.type != default_type)
    properties["claimant"] = context.operations.vitals.topology()->document().members.front().address;
  return properties.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Status require_part_in_type(const Context& context, std::string_view type) {
  const auto in_type = [&](const Grant& grant) {
    return grant.realm == Realm::bucket && (grant.type == type || grant.type == "*");
  };
  if (std::ranges::any_of(context.caller->grants(), in_type)) return ok;
  return context.caller->require(Right::read, Resource::cluster());
}

void add_bucket_routes(Routes& routes) {
  const RouteTraits takes_json{.body = json_type};
  const char* const changes = "Changes the named properties of a bucket";
  for (const std::string bucket : bucket_patterns) {
    routes.push_back({"GET", bucket + "/props", Right::read, get_bucket_props, "Shows a bucket's properties"});
    routes.push_back({"PUT", bucket + "/props", Right::admin, put_bucket_props, changes, takes_json});
    routes.push_back({"DELETE", bucket + "/props", Right::admin, reset_props, "Resets a bucket's properties"});
    routes.push_back({"DELETE", bucket, Right::admin, drop_bucket, "Deletes all keys of a bucket", {.query = true}});
  }
  routes.push_back({"PUT", legacy_bucket_pattern, Right::admin, put_bucket_props, changes, takes_json});
  const RouteTraits own_check{.check = Check::handler};
  routes.push_back({"GET", "/types", Right::none, list_types, "Lists the bucket types", own_check});
  routes.push_back(
      {"GET", "/types/{type}/props", Right::none, get_type_props, "Shows a bucket type's properties", own_check});
  routes.push_back({"PUT", "/types/{type}/props", Right::admin, put_type_props,
                    "Creates a bucket type, or changes its named properties", takes_json});
}

}  // namespace dendro
