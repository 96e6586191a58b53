#include "tools/riak/riak_copier.h"

#include "base/limits_http.h"
#include "base/text.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "http/object_headers.h"
#include "tools/objects/bucket_command.h"

namespace dendro {
namespace {

// By default Riak takes the word of a replica that has yet to receive the key.
const std::string thoroughly = "?notfound_ok=false";

Error from_source(const Reply& reply) {
  return error(Errc::invalid, "the source answered: {}", reply.failure().message);
}

Status erase(Client& target, const std::string& path) {
  TRY_ASSIGN(const Reply reply, target.send({"DELETE", path}));
  return reply.succeeded() || reply.status == 404 ? Status(ok) : reply.failure();
}

// An update adds to what is there, so the key is deleted first and no update is sent twice.
Result<std::size_t> replace_by_updates(Client& target, const BucketCopy& bucket, const std::string& key,
                                       const char* route, const std::vector<std::string>& updates) {
  TRY(erase(target, bucket.path + "/keys/" + key));
  for (const std::string& update : updates)
    TRY(target.fetch({"POST", bucket.path + route + key, {{"Content-Type", "application/json"}}, update, false}));
  return 1;
}

// Halves the first array or object in it that has several members. Applied in turn, the halves do what the whole does.
std::optional<std::array<Json, 2>> halves_of(const Json& operation) {
  if (!operation.is_structured() || operation.empty()) return std::nullopt;
  if (operation.size() == 1) {
    auto halves = operation.is_object() ? halves_of(operation.front()) : std::nullopt;
    if (!halves) return std::nullopt;
    for (Json& half : *halves) half = Json::object({{operation.begin().key(), std::move(half)}});
    return halves;
  }
  std::array<Json, 2> halves;
  std::size_t index = 0;
  for (const auto& member : operation.items()) {
    Json& half = halves.at(index++ < operation.size() / 2 ? 0 : 1);
    (operation.is_object() ? half[member.key()] : half.emplace_back()) = member.value();
  }
  return halves;
}

// Appends the operation as bodies that a proxy lets through.
void add_updates(const Json& operation, std::vector<std::string>& updates) {
  std::string whole = json_line(operation);
  const auto halves = whole.size() > limits::upload_body_bytes ? halves_of(operation) : std::nullopt;
  if (!halves) return updates.push_back(std::move(whole));
  for (const Json& half : *halves) add_updates(half, updates);
}

// The operation that gives an empty value of the type this value.
Result<Json> operation_for(std::string_view type, const Json& value) {
  if (type == "counter" && !value.is_number_integer())
    return error(Errc::too_large, "a counter does not fit in 64 bits");
  if (type == "counter" || type == "register") return value;
  if (type == "flag") return Json(value == true ? "enable" : "disable");
  if (type == "set" || type == "gset") return Json{{"add_all", value}};
  if (type == "list") return Json{{"push_back", value}};
  if (type != "map" || !value.is_object())
    return error(Errc::invalid, "the source does not show what a value of the type {} holds", in_quotes(type));
  Json updates = Json::object();
  for (const auto& field : value.items()) {
    TRY_ASSIGN(updates[field.key()], operation_for(field.key().substr(field.key().rfind('_') + 1), field.value()));
  }
  return Json{{"update", std::move(updates)}};
}

Result<std::size_t> copy_datatype(RiakSource& source, Client& target, const BucketCopy& bucket,
                                  const std::string& key) {
  TRY_ASSIGN(const Reply reply, source.get(bucket.path + "/datatypes/" + key + thoroughly + "&include_context=false"));
  if (reply.status == 404) return 0;
  if (!reply.succeeded()) return from_source(reply);
  TRY_ASSIGN(const Json shown, parse_json(reply.body));
  TRY_ASSIGN(const Json operation, operation_for(bucket.datatype, shown.contains("value") ? shown["value"] : Json()));
  std::vector<std::string> updates;
  add_updates(operation, updates);
  return replace_by_updates(target, bucket, key, "/datatypes/", updates);
}

Result<std::size_t> copy_counter(RiakSource& source, Client& target, const BucketCopy& bucket, const std::string& key) {
  TRY_ASSIGN(const Reply reply, source.get(bucket.path + "/counters/" + key + thoroughly));
  if (reply.status == 404) return 0;
  if (!reply.succeeded()) return from_source(reply);
  return replace_by_updates(target, bucket, key, "/counters/", {reply.body});
}

bool is_counter(const Reply& reply) {
  return reply.status == 409 || reply.headers.find("Content-Type") == "application/riak_counter";
}

Result<std::vector<Reply>> live_siblings(RiakSource& source, const std::string& path, const Reply& choices) {
  std::vector<Reply> siblings;
  for (const std::string& vtag : vtags_in(choices)) {
    TRY_ASSIGN(Reply sibling, source.get(path + thoroughly + "&vtag=" + url_encode(vtag)));
    if (sibling.status == 404) return error(Errc::unavailable, "the key was written while it was being read");
    if (!sibling.succeeded()) return from_source(sibling);
    if (!sibling.headers.find("X-Riak-Deleted")) siblings.push_back(std::move(sibling));
  }
  return siblings;
}

ClientRequest put_of(const Reply& sibling, const std::string& path) {
  ClientRequest request{"PUT", path, {}, sibling.body, false};
  for (std::size_t index = 0; index < sibling.headers.size(); ++index) {
    const auto [name, value] = sibling.headers[index];
    if (equals_ignoring_case(name, "Content-Type") || equals_ignoring_case(name, "Content-Encoding") ||
        equals_ignoring_case(name, "Link") || starts_ignoring_case(name, meta_prefix) ||
        starts_ignoring_case(name, "X-Riak-Index-")) {
      request.headers.emplace_back(name, value);
    }
  }
  return request;
}

// Writes that share one context replace what the key held, and stay beside each other.
Result<std::size_t> store_siblings(Client& target, const BucketCopy& bucket, const std::string& path,
                                   const std::vector<Reply>& siblings) {
  if (siblings.size() > 1 && !bucket.keeps_siblings) {
    return error(Errc::conflict, "it has {} siblings, and the bucket here keeps only the latest write",
                 siblings.size());
  }
  std::string context;
  if (siblings.size() > 1 || !bucket.overwrites) {
    TRY_ASSIGN(const Reply held, target.send({"HEAD", path}));
    if (held.status >= 400 && held.status != 404) return held.failure();
    context = held.headers.find(context_header).value_or(context_text({}));
  }
  for (const Reply& sibling : siblings) {
    ClientRequest request = put_of(sibling, path);
    if (!context.empty()) request.headers.emplace_back(context_header, context);
    TRY(target.fetch(request));
  }
  return siblings.size();
}

}  // namespace

Result<Reply> RiakSource::get(std::string target, const char* accept) {
  ClientRequest request{"GET", std::move(target), {{"Accept", accept}}};
  if (!authorization.empty()) request.headers.emplace_back("Authorization", authorization);
  auto reply = client.send(request);
  return reply ? std::move(reply) : error(reply.error().code, "the source: {}", reply.error().message);
}

Result<std::size_t> copy_riak_key(RiakSource& source, Client& target, const BucketCopy& bucket,
                                  const std::string& key) {
  const std::string name = url_encode(key);
  if (!bucket.datatype.empty()) return copy_datatype(source, target, bucket, name);
  const std::string path = bucket.path + "/keys/" + name;
  TRY_ASSIGN(Reply reply, source.get(path + thoroughly));
  if (reply.status == 404) return 0;
  if (is_counter(reply)) return copy_counter(source, target, bucket, name);
  std::vector<Reply> siblings;
  if (reply.status == 300) {
    TRY_ASSIGN(siblings, live_siblings(source, path, reply));
  } else if (reply.succeeded()) {
    siblings.push_back(std::move(reply));
  } else {
    return from_source(reply);
  }
  return store_siblings(target, bucket, path, siblings);
}

}  // namespace dendro
