// Listing keys and buckets.
#include "base/bytes.h"
#include "base/text.h"
#include "formats/quorums.h"
#include "http/routes/riak/listing_reply.h"
#include "http/routes/riak/riak_routes.h"
#include "service/objects/buckets.h"

namespace dendro {
namespace {

// Empty if the parameter asks for no listing.
Result<std::optional<ListingStyle>> style_in(const Query& query, std::string_view name) {
  const std::string_view text = query.find(name).value_or("false");
  if (text == "stream") return std::optional(ListingStyle::objects);
  if (equals_ignoring_case(text, "true")) return std::optional(ListingStyle::whole);
  if (equals_ignoring_case(text, "false")) return std::optional<ListingStyle>();
  return error(Errc::invalid, "{} query parameter must be true, false or stream", name);
}

// `properties` are for ListingReply::begin_with_properties, and are the whole reply unless keys are asked for.
Task<Status> respond_with_keys(Context& context, BucketId bucket, std::optional<std::string> properties) {
  CO_TRY_ASSIGN(const auto style, style_in(context.query, "keys"));
  if (!style) {
    if (properties == "") co_return error(Errc::not_found, "neither props nor keys are asked for");
    const auto write = [&](JsonWriter& json) {
      if (properties) json.key("props").raw(*properties);
    };
    context.exchange.respond(200, json_type, json_object(write));
    co_return ok;
  }
  ScanSpec spec{std::move(bucket)};
  CO_TRY_ASSIGN(spec.quorums, parse_quorums(context.query));
  spec.from = context.query.find("prefix").value_or("");
  if (spec.from.find_first_not_of('\xff') != std::string::npos) spec.to = after_prefix(spec.from);
  ListingReply reply(context, *style, "keys");
  if (properties) reply.begin_with_properties(std::move(*properties));
  co_return co_await reply.send_keys(std::move(spec));
}

Task<Status> list_keys(Context& context) {
  CO_TRY_ASSIGN(BucketId bucket, bucket_in_path(context));
  co_return co_await respond_with_keys(context, std::move(bucket), std::nullopt);
}

Task<Status> show_legacy_bucket(Context& context) {
  CO_TRY_ASSIGN(BucketId bucket, bucket_in_path(context));
  CO_TRY_ASSIGN(const auto with_props, context.query.boolean("props"));
  std::optional<std::string> props = "";
  if (with_props != false) {
    CO_TRY_ASSIGN(props, service::bucket_properties(context.session, bucket));
  }
  co_return co_await respond_with_keys(context, std::move(bucket), std::move(props));
}

Task<Status> list_bucket_names(Context& context) {
  const std::string type(context.path("type", default_type));
  CO_TRY(service::authorize_type(context.session, type));
  CO_TRY_ASSIGN(const auto style, style_in(context.query, "buckets"));
  ListingReply reply(context, style.value_or(ListingStyle::whole), "buckets");
  BucketRange range{type, std::string(context.query.find("prefix").value_or(""))};
  co_return co_await reply.send_buckets(std::move(range));
}

constexpr std::array<Parameter, 7> listing_parameters{
    {{"keys", "true|stream", "List the keys, whole or as a stream"},
     {"prefix", "TEXT", "Only the names that begin so"},
     {"max_results", "N", "The size of a page"},
     {"continuation", "TEXT", "Go on after the page that gave this"},
     {"encoding", "url", "Percent-encode the names, which keeps those that are not UTF-8"},
     {"timeout", "MS", "Give up after this long"},
     {"buckets", "true|stream", "List the buckets, whole or as a stream"}}};

}  // namespace

void add_listing_routes(Routes& routes) {
  const RouteTraits of_keys{.parameters = std::span(listing_parameters).first(listing_parameters.size() - 1)};
  for (const std::string bucket : bucket_patterns) {
    routes.push_back({"GET", bucket + "/keys", Right::read, list_keys, "Lists a bucket's keys", of_keys});
  }
  routes.push_back(
      {"GET", legacy_bucket_pattern, Right::read, show_legacy_bucket, "Shows a bucket's properties and keys", of_keys});
  const RouteTraits of_buckets{Check::handler, std::span(listing_parameters).subspan(1)};
  for (const char* pattern : {"/buckets", "/types/{type}/buckets", "/riak"}) {
    routes.push_back({"GET", pattern, Right::read, list_bucket_names, "Lists the buckets that hold keys", of_buckets});
  }
}

}  // namespace dendro
