// Bucket properties.
#include "base/limits_http.h"
#include "http/routes/json.h"
#include "http/routes/quorums.h"
#include "http/routes/route.h"

namespace dendro {
namespace {

Json quorum_json(std::optional<Quorum> quorum, std::string_view name) {
  if (!quorum && name.starts_with('p')) return 0;
  if (!quorum || quorum == Quorum::majority) return "quorum";
  return quorum == Quorum::all ? Json("all") : Json(static_cast<int>(*quorum));
}

// Clients send numbers and booleans as strings too.
std::string scalar_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_structured() ? "" : value.dump();
}

// Returns why the property cannot be set, or null.
const char* set_property(BucketSettings& settings, std::string_view name, const std::string& text) {
  if (name == "n_val") {
    const std::uint64_t n_val = parse_unsigned(text).value_or(0);
    if (n_val == 0) return "not_integer";
    static_assert(limits::replicas_max == 8);
    if (n_val > limits::replicas_max) return "above_the_limit_of_8";
    settings.n_val = static_cast<std::uint8_t>(n_val);
    return nullptr;
  }
  if (name == "allow_mult" && text == "null") {
    settings.props.allow_mult.reset();
    return nullptr;
  }
  if (name == "sloppy_quorum") {
    if (text != "true" && text != "false") return "not_boolean";
    settings.props.quorums.sloppy = text == "true" ? std::optional(true) : std::nullopt;
    return nullptr;
  }
  if (name == "allow_mult" || name == "last_write_wins") {
    if (text != "true" && text != "false") return "not_boolean";
    (name == "allow_mult" ? settings.props.allow_mult.emplace() : settings.props.last_write_wins.emplace()) =
        text == "true";
    return nullptr;
  }
  for (const QuorumField& field : quorum_fields) {
    if (name != field.name) continue;
    const auto quorum = parse_quorum(name, text);
    if (!quorum) return "not_valid_quorum";
    settings.props.quorums.*field.member = *quorum;
    return nullptr;
  }
  return name == "name" ? nullptr : "not_supported";  // So that what GET shows can be sent back.
}

Task<Status> get_props(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  const BucketSettings settings = context.admin.settings(bucket);
  Json reply;
  Json& props = reply["props"];
  props["name"] = bucket.name;
  props["n_val"] = *settings.n_val;
  props["allow_mult"] = settings.props.allow_mult ? Json(*settings.props.allow_mult) : Json();
  props["last_write_wins"] = settings.props.last_write_wins == true;
  props["sloppy_quorum"] = settings.props.quorums.sloppy.value_or(false);
  for (const auto& [name, member] : quorum_fields) {
    props[std::string(name)] = quorum_json(settings.props.quorums.*member, name);
  }
  context.exchange.respond(200, json_type, json_line(reply));
  co_return ok;
}

Task<Status> edit_props(Context& context, const BucketId& bucket, const std::function<Status(BucketSettings&)>& edit) {
  CO_TRY(co_await context.admin.edit_bucket(bucket, edit));
  context.exchange.respond(204);
  co_return ok;
}

Task<Status> put_props(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  if (!equals_ignoring_case(media_type(context.header("Content-Type").value_or("")), json_type)) {
    context.exchange.respond(415, text_type, "bucket properties must be sent with Content-Type: application/json\n");
    co_return ok;
  }
  CO_TRY_ASSIGN(const std::string body, co_await context.exchange.read_all(limits::settings_body_bytes));
  const Json request = Json::parse(body, nullptr, false);
  if (!request.contains("props") || !request["props"].is_object()) {
    co_return Error{Errc::invalid,
                    "bucket PUT must be a JSON object of the form:\n{\"props\":{...bucket properties...}}"};
  }

  std::vector<std::pair<std::string, std::string>> changes;
  Json reasons;
  for (const auto& property : request["props"].items()) {
    const auto& [name, text] = changes.emplace_back(property.key(), scalar_text(property.value()));
    BucketSettings scratch;
    if (const char* reason = set_property(scratch, name, text)) reasons[name] = reason;
  }
  if (!reasons.empty()) {
    context.exchange.respond(400, json_type, json_line(reasons));
    co_return ok;
  }
  const std::function<Status(BucketSettings&)> apply = [changes](BucketSettings& settings) {
    for (const auto& [name, text] : changes) set_property(settings, name, text);
    return ok;
  };
  co_return co_await edit_props(context, bucket, apply);
}

Task<Status> reset_props(Context& context) {
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  const std::function<Status(BucketSettings&)> reset = [](BucketSettings& settings) {
    settings = {};
    return ok;
  };
  co_return co_await edit_props(context, bucket, reset);
}

}  // namespace

void add_bucket_routes(Routes& routes) {
  for (const char* pattern : {"/buckets/{bucket}/props", "/types/{type}/buckets/{bucket}/props"}) {
    routes.push_back({"GET", pattern, Right::read, get_props, "Shows a bucket's properties"});
    routes.push_back({"PUT", pattern, Right::admin, put_props, "Changes the named properties of a bucket"});
    routes.push_back({"DELETE", pattern, Right::admin, reset_props, "Resets a bucket's properties"});
  }
}

}  // namespace dendro
