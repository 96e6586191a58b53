#include "http/routes/object_reply.h"

#include <algorithm>
#include <array>

#include "base/hash.h"

namespace dendro {
namespace {

void add_context(Context& context, const Object& object) {
  context.exchange.add_header(context_header, encode_base64(encode_context(object.clock)));
}

std::string entity_tag(std::uint64_t tag) { return '"' + base62(tag) + '"'; }

// Passes `add` the headers that a sibling has both alone and as a part.
template <class Add>
void describe(const Context& context, const Sibling& sibling, Add add) {
  for (const auto& [name, value] : sibling.content.headers) add(name, value);
  add("Link", '<' + bucket_path(context) + ">; rel=\"up\"");
  add("Last-Modified", http_date(sibling.modified));
  if (sibling.content.deleted) add("X-Riak-Deleted", "true");
}

std::string_view content_type_of(const Sibling& sibling) {
  return sibling.content.deleted ? std::string_view("application/octet-stream") : sibling.content.content_type;
}

void respond_with_value(Context& context, const Object& object, const Sibling& sibling, int status) {
  Exchange& exchange = context.exchange;
  add_context(context, object);
  exchange.add_header("ETag", entity_tag(sibling.tag));
  describe(context, sibling, [&](std::string_view name, std::string_view value) { exchange.add_header(name, value); });
  exchange.respond(status, content_type_of(sibling), sibling.content.value);
}

// Clients lose a sibling without the line end before the first delimiter, or the one after the last.
std::string multipart_body(const Context& context, const Object& object, std::string_view boundary) {
  std::string body;
  for (const Sibling& sibling : object.siblings) {
    body.append("\r\n--").append(boundary).append("\r\n");
    append_header(body, "Content-Type", content_type_of(sibling));
    append_header(body, "Etag", base62(sibling.tag));
    describe(context, sibling,
             [&](std::string_view name, std::string_view value) { append_header(body, name, value); });
    body.append("\r\n").append(sibling.content.value);
  }
  body.append("\r\n--").append(boundary).append("--\r\n");
  return body;
}

void respond_with_choices(Context& context, const Object& object) {
  Exchange& exchange = context.exchange;
  add_context(context, object);
  exchange.add_header("ETag", entity_tag(hash64(encode_context(object.clock))));
  exchange.add_header("Last-Modified",
                      http_date(std::ranges::max_element(object.siblings, {}, &Sibling::modified)->modified));
  exchange.add_header("Vary", "Accept");
  constexpr std::array<std::string_view, 2> offers{"text/plain", "multipart/mixed"};
  if (negotiate(context.header("Accept"), offers) == 1) {
    const std::string boundary = base62(context.loop.random()) + base62(context.loop.random());
    return exchange.respond(300, "multipart/mixed; boundary=" + boundary, multipart_body(context, object, boundary));
  }
  std::string list = "Siblings:\n";
  for (const Sibling& sibling : object.siblings) list.append(base62(sibling.tag)).append("\n");
  exchange.respond(300, "text/plain", list);
}

}  // namespace

std::string base62(std::uint64_t number) {
  constexpr std::string_view digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string text(11, '0');
  for (auto place = text.rbegin(); number > 0; number /= digits.size()) *place++ = digits[number % digits.size()];
  return text;
}

std::string bucket_path(const Context& context) {
  const std::string_view type = context.path("type");
  return (type.empty() ? "" : "/types/" + url_encode(type)) + "/buckets/" + url_encode(context.path("bucket"));
}

void respond_not_found(Context& context, const Object& object) {
  if (!object.siblings.empty()) {
    add_context(context, object);
    context.exchange.add_header("X-Riak-Deleted", "true");
  }
  context.exchange.respond(404, "text/plain", "not found\n");
}

void respond_with_object(Context& context, const Object& object, int status) {
  if (!object.live()) return respond_not_found(context, object);
  if (object.siblings.size() > 1) return respond_with_choices(context, object);
  respond_with_value(context, object, object.siblings.front(), status);
}

void respond_with_sibling(Context& context, const Object& object, std::string_view vtag) {
  if (!object.live()) return respond_not_found(context, object);
  for (const Sibling& sibling : object.siblings) {
    if (base62(sibling.tag) == vtag) return respond_with_value(context, object, sibling, 200);
  }
  respond_not_found(context, {});
}

}  // namespace dendro
