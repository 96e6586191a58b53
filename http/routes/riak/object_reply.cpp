#include "http/routes/riak/object_reply.h"

#include <array>

namespace dendro {
namespace {

// Clients lose a sibling without the line end before the first delimiter, or the one after the last.
std::string multipart_body(const Context& context, const Object& object, Dialect dialect, std::string_view boundary) {
  std::string body;
  for (const Sibling& sibling : object.siblings) {
    body.append("\r\n--").append(boundary).append("\r\n");
    append_header(body, "Content-Type", content_type_of(sibling));
    append_header(body, "Etag", base62(sibling.tag));
    append_header(body, "Last-Modified", http_date(sibling.modified));
    describe(sibling.content, context.path("bucket"), dialect, true,
             [&](std::string_view name, std::string_view value) { append_header(body, name, value); });
    body.append("\r\n").append(sibling.content.value);
  }
  body.append("\r\n--").append(boundary).append("--\r\n");
  return body;
}

void respond_with_choices(Context& context, const Object& object, Dialect dialect) {
  Exchange& exchange = context.exchange;
  exchange.add_header("Vary", "Accept");
  constexpr std::array<std::string_view, 2> offers{"text/plain", "multipart/mixed"};
  if (negotiate(context.header("Accept"), offers) == 1) {
    const std::string boundary = new_key_name(context.session.loop());
    return exchange.respond(300, "multipart/mixed; boundary=" + boundary,
                            multipart_body(context, object, dialect, boundary));
  }
  std::string list = "Siblings:\n";
  for (const Sibling& sibling : object.siblings) list.append(base62(sibling.tag)).append("\n");
  exchange.respond(300, "text/plain", list);
}

}  // namespace

std::string bucket_path(const Context& context) {
  const std::string_view type = context.path("type");
  return (type.empty() ? "" : "/types/" + url_encode(type)) + "/buckets/" + url_encode(context.path("bucket"));
}

std::string_view content_type_of(const Sibling& sibling) {
  return sibling.content.deleted ? std::string_view("application/octet-stream") : sibling.content.content_type;
}

void respond_not_found(Context& context, const std::optional<VersionVector>& tombstone) {
  if (tombstone) {
    context.exchange.add_header(context_header, context_text(*tombstone));
    context.exchange.add_header("X-Riak-Deleted", "true");
  }
  context.exchange.respond(404, "text/plain", "not found\n");
}

void respond_with_object(Context& context, const Object& object, Dialect dialect, int status) {
  Exchange& exchange = context.exchange;
  exchange.add_header(context_header, context_text(object.clock));
  exchange.add_header("ETag", '"' + entity_tag(object) + '"');
  exchange.add_header("Last-Modified", http_date(last_modified(object)));
  if (object.siblings.size() > 1) return respond_with_choices(context, object, dialect);
  const Sibling& sibling = object.siblings.front();
  describe(sibling.content, context.path("bucket"), dialect, false,
           [&](std::string_view name, std::string_view value) { exchange.add_header(name, value); });
  exchange.respond(status, content_type_of(sibling), sibling.content.value);
}

}  // namespace dendro
