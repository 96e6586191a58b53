// GET, PUT, POST and DELETE of objects.
#include <cctype>

#include "http/routes/buffer_share.h"
#include "http/routes/object_reply.h"
#include "http/routes/quorums.h"

namespace dendro {
namespace {

Result<Key> key_named(const Context& context, std::string_view name) {
  TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  return Key::make(bucket.type, bucket.name, name);
}

Result<std::optional<VersionVector>> causal_context(const Context& context) {
  const std::string_view text = context.header(context_header).value_or("");
  if (text.empty()) return std::optional<VersionVector>();
  if (const auto bytes = decode_base64(text)) {
    if (auto clock = decode_context(*bytes)) return std::optional(std::move(*clock));
  }
  return error(Errc::invalid, "{} must be one that a read of this key returned, not {}", context_header,
               in_quotes(text));
}

// Ignoring a condition could overwrite what the client meant to protect.
bool refused_condition(Context& context) {
  for (const char* name : {"If-Match", "If-None-Match", "If-Unmodified-Since", "X-Riak-If-Not-Modified"}) {
    if (!context.header(name)) continue;
    context.exchange.respond(501, text_type, fmt::format("{} is not supported on writes; nothing was changed\n", name));
    return true;
  }
  return false;
}

// "X-Riak-Meta-Two-Words".
std::string capitalised(std::string_view name) {
  std::string text;
  for (const unsigned char letter : name) {
    text += static_cast<char>(text.empty() || text.back() == '-' ? std::toupper(letter) : std::tolower(letter));
  }
  return text;
}

// All but the value.
Content content_from(const Headers& headers) {
  Content content{.content_type = std::string(headers.find("Content-Type").value_or(""))};
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto [name, value] = headers[index];
    const bool tagged_link = equals_ignoring_case(name, "Link") && value.find("riaktag=") != std::string_view::npos;
    if (tagged_link || equals_ignoring_case(name, "Content-Encoding") || starts_ignoring_case(name, "X-Riak-Meta-") ||
        starts_ignoring_case(name, "X-Riak-Index-")) {
      content.headers.emplace_back(capitalised(name), value);
    }
  }
  return content;
}

// `share` grows by the size of the reply.
Task<Status> answer_read(Context& context, BufferShare& share) {
  CO_TRY_ASSIGN(const Key key, key_named(context, context.path("key")));
  CO_TRY_ASSIGN(const Quorums quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const Object object, co_await context.objects.get(key, quorums));
  std::size_t bytes = 0;
  for (const auto& sibling : object.siblings) bytes += sibling.content.value.size();
  CO_TRY(share.grow_to(bytes));
  if (const auto vtag = context.query.find("vtag")) {
    respond_with_sibling(context, object, *vtag);
  } else {
    respond_with_object(context, object, 200);
  }
  co_return ok;
}

Task<Status> get_object(Context& context) {
  BufferShare share(context);
  CO_TRY(co_await answer_read(context, share));
  if (share.held()) co_await context.exchange.flush();
  co_return ok;
}

Task<Status> put_object(Context& context) {
  const bool keyless = context.path("key").empty();
  const std::string new_name = keyless ? base62(context.loop.random()) + base62(context.loop.random()) : "";
  CO_TRY_ASSIGN(const Key key, key_named(context, context.path("key", new_name)));
  CO_TRY_ASSIGN(const Quorums quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const auto return_body, context.query.boolean("returnbody"));
  CO_TRY_ASSIGN(const auto seen, causal_context(context));
  if (refused_condition(context)) co_return ok;

  Content content = content_from(context.exchange.request().headers);
  if (content.content_type.empty()) co_return error(Errc::invalid, "Missing Content-Type request header");
  if (media_type(content.content_type).find('/') == std::string_view::npos) {
    const std::string shown = in_quotes(content.content_type);
    context.exchange.respond(415, text_type, shown + " is not a valid media type for the Content-type header.\n");
    co_return ok;
  }
  BufferShare share(context);
  CO_TRY(co_await share.read_body(content.value, limits::value_bytes, "the value"));

  CO_TRY_ASSIGN(const Object object, co_await context.objects.put(key, std::move(content), seen, quorums));
  if (keyless) context.exchange.add_header("Location", fmt::format("{}/keys/{}", bucket_path(context), new_name));
  if (return_body.value_or(false) && object.live()) {
    const int status = object.siblings.front().content.value.empty() ? 204 : 200;
    respond_with_object(context, object, keyless ? 201 : status);
  } else {
    context.exchange.respond(keyless ? 201 : 204);
  }
  co_return ok;
}

Task<Status> delete_object(Context& context) {
  CO_TRY_ASSIGN(const Key key, key_named(context, context.path("key")));
  CO_TRY_ASSIGN(Quorums quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const auto both, parse_quorum("rw query parameter", context.query.find("rw").value_or("default")));
  if (!quorums.r) quorums.r = both;
  if (!quorums.w) quorums.w = both;
  CO_TRY_ASSIGN(const auto seen, causal_context(context));
  if (refused_condition(context)) co_return ok;
  CO_TRY_ASSIGN(const Object before, co_await context.objects.remove(key, seen, quorums));
  if (before.live()) {
    context.exchange.respond(204);
  } else {
    respond_not_found(context, before);
  }
  co_return ok;
}

}  // namespace

void add_object_routes(Routes& routes) {
  for (const std::string keys : {"/buckets/{bucket}/keys", "/types/{type}/buckets/{bucket}/keys"}) {
    const std::string key = keys + "/{key}";
    routes.push_back({"GET", key, Right::read, get_object, "Reads an object"});
    routes.push_back({"PUT", key, Right::write, put_object, "Stores an object"});
    routes.push_back({"POST", key, Right::write, put_object, "Stores an object"});
    routes.push_back({"DELETE", key, Right::write, delete_object, "Deletes an object"});
    routes.push_back({"POST", keys, Right::write, put_object, "Stores an object under a new key"});
  }
}

}  // namespace dendro
