// Buckets and bucket types as a whole: their properties, and dropping a bucket.

#include "service/objects/buckets.h"
#include "base/text.h"
#include "formats/text/json.h"
#include "http/routes/riak/riak_routes.h"

namespace dendro {
namespace {

Status respond_with_props(Context& context, const BucketId& bucket) {
  TRY_ASSIGN(const std::string properties, service::bucket_properties(context.session, bucket));
  return context.respond_json(200, [&](JsonWriter& json) { json.key("props").raw(properties); });
}

Task<Status> get_bucket_props(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  co_return respond_with_props(context, bucket);
}

Task<Status> get_type_props(Context& context) {
  co_return respond_with_props(context, {std::string(context.path("type")), {}});
}

Task<Status> list_types(Context& context) {
  CO_TRY_ASSIGN(const auto types, service::list_types(context.session));
  co_return context.respond_json(200, [&](JsonWriter& json) { json.key("types").array_of(types); });
}

Task<Status> put_props(Context& context, BucketId bucket) {
  CO_TRY(service::authorize_settings(context.session, bucket));
  if (!equals_ignoring_case(media_type(context.header("Content-Type").value_or("")), json_type)) {
    context.exchange.respond(415, text_type, "bucket properties must be sent with Content-Type: application/json\n");
    co_return ok;
  }
  CO_TRY_ASSIGN(const std::string body, co_await context.read_small_body());
  const auto request = parse_json(body);
  if (!request || !request->contains("props") || !(*request)["props"].is_object()) {
    co_return Error{Errc::invalid,
                    "bucket PUT must be a JSON object of the form:\n{\"props\":{...bucket properties...}}"};
  }
  const Json& changes = (*request)["props"];
  CO_TRY_ASSIGN(const service::Objections objections,
                co_await service::set_properties(context.session, bucket, changes));
  if (objections.empty()) {
    context.exchange.respond(204);
    co_return ok;
  }
  co_return context.respond_json(400, [&](JsonWriter& json) {
    for (const auto& [property, reason] : objections) json.member(property, reason);
  });
}

Task<Status> put_bucket_props(Context& context) {
  auto bucket = bucket_in_path(context);
  if (!bucket && bucket.error().cause == Cause::no_such_type) {
    context.exchange.respond(400, json_type, json_string("no_type") + '\n');
    co_return ok;
  }
  CO_TRY(bucket);
  co_return co_await put_props(context, std::move(*bucket));
}

Task<Status> put_type_props(Context& context) { return put_props(context, {std::string(context.path("type")), {}}); }

Task<Status> reset_props(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  CO_TRY(co_await service::reset_properties(context.session, bucket));
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> drop_bucket(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  co_return co_await answer_drop(context, bucket, "deleted");
}

}  // namespace

void add_bucket_routes(Routes& routes) {
  const RouteTraits takes_json{.body = json_type};
  const char* const changes = "Changes the named properties of a bucket";
  for (const std::string bucket : bucket_patterns) {
    routes.push_back({"GET", bucket + "/props", Right::read, get_bucket_props, "Shows a bucket's properties"});
    routes.push_back({"PUT", bucket + "/props", Right::admin, put_bucket_props, changes, takes_json});
    routes.push_back({"DELETE", bucket + "/props", Right::admin, reset_props, "Resets a bucket's properties"});
    routes.push_back(
        {"DELETE", bucket, Right::admin, drop_bucket, "Deletes all keys of a bucket", {.is_operation = true}});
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
