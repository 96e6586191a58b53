// GET, PUT, POST and DELETE of objects.
#include <algorithm>

#include "base/text.h"
#include "http/routes/gzip_reply.h"
#include "http/routes/riak/object_reply.h"
#include "http/routes/riak/riak_routes.h"
#include "service/objects/buckets.h"
#include "service/objects/objects.h"

namespace dendro {
namespace {

Result<service::Basis> basis_of(const Context& context) {
  service::Basis basis;
  TRY_ASSIGN(basis.context, parse_context(context.header(context_header).value_or("")));
  TRY_ASSIGN(basis.conditions, conditions_in(context.exchange.request().headers, true));
  return basis;
}

void respond_text(Context& context, int status, const std::string& line) {
  context.exchange.respond(status, text_type, line + "\n");
}

bool accepts(const Context& context, std::string_view content_type) {
  return negotiate(context.header("Accept"), std::array{content_type}).has_value();
}

std::optional<std::string_view> coding_of(const Content& content) {
  for (const auto& [name, value] : content.headers) {
    if (name == coding_name) return value;
  }
  return std::nullopt;
}

// Empty if the client takes the object in some form.
std::string why_unacceptable(const Context& context, const Object& object) {
  if (object.siblings.size() > 1) {
    if (accepts(context, "text/plain") || accepts(context, "multipart/mixed")) return {};
    return "the key has siblings, which come as text/plain or multipart/mixed, and Accept takes neither";
  }
  const Sibling& sibling = object.siblings.front();
  if (!accepts(context, content_type_of(sibling))) {
    return fmt::format("the value is {}, which Accept does not take", in_quotes(content_type_of(sibling)));
  }
  const auto coding = coding_of(sibling.content);
  if (!coding || *coding == "identity" || accepts_coding(context, *coding)) return {};
  return fmt::format("the value is stored in the coding {}, which Accept-Encoding does not take", in_quotes(*coding));
}

// Returns true if the reply is to carry the object, which is then left with the siblings that were asked for.
Result<bool> select_or_respond(Context& context, Object& object) {
  TRY_ASSIGN(const Conditions conditions, conditions_in(context.exchange.request().headers, false));
  const auto vtag = context.query.find("vtag");
  const bool live = object.live();
  if (live && vtag)
    std::erase_if(object.siblings, [&](const Sibling& sibling) { return base62(sibling.tag) != *vtag; });
  if (!live || object.siblings.empty()) {
    respond_not_found(context, service::tombstone_of(object));
    return false;
  }
  if (const std::string reason = why_unacceptable(context, object); !reason.empty()) {
    respond_text(context, 406, reason);
    return false;
  }
  TRY(conditions.check(object, false));
  if (!conditions.client_has(object)) return true;
  context.exchange.add_header("ETag", '"' + entity_tag(object) + '"');
  context.exchange.respond(304);
  return false;
}

Task<Status> answer_read(Context& context, Dialect dialect) {
  CO_TRY_ASSIGN(Key key, key_in_bucket(context, context.path("key")));
  CO_TRY_ASSIGN(const CallOptions options, parse_call_options(context.query));
  CO_TRY_ASSIGN(Object object, co_await service::get_object(context.session, std::move(key), options));
  CO_TRY_ASSIGN(const bool wanted, select_or_respond(context, object));
  if (!wanted) co_return ok;

  Content& content = object.siblings.front().content;
  if (object.siblings.size() == 1 && wants_gzip(context, content.content_type, content.value) && !coding_of(content)) {
    content.value = co_await gzip(context, content.value);
    content.headers.emplace_back(coding_name, "gzip");
    content.headers.emplace_back("Vary", "Accept-Encoding");
  }
  respond_with_object(context, object, dialect, 200);
  co_return ok;
}

template <Dialect dialect>
Task<Status> get_route(Context& context) {
  return answer_read(context, dialect);
}

Task<Status> answer_write(Context& context, Dialect dialect) {
  const bool keyless = context.path("key").empty();
  const std::string new_name = keyless ? new_key_name(context.session.loop()) : "";
  CO_TRY_ASSIGN(Key key, key_in_bucket(context, context.path("key", new_name)));
  CO_TRY_ASSIGN(const CallOptions options, parse_call_options(context.query));
  CO_TRY_ASSIGN(const auto return_body, context.query.boolean("returnbody"));
  if (return_body == true) CO_TRY(service::authorize_showing(context.session, key));
  service::ObjectPut write{.returns_object = return_body == true};
  CO_TRY_ASSIGN(write.basis, basis_of(context));
  CO_TRY_ASSIGN(write.content, content_in(context.exchange.request().headers, dialect));

  const std::string& content_type = write.content.get().content_type;
  if (content_type.empty()) co_return error(Errc::invalid, "Missing Content-Type request header");
  if (media_type(content_type).find('/') == std::string_view::npos) {
    respond_text(context, 415, in_quotes(content_type) + " is not a valid media type for the Content-type header.");
    co_return ok;
  }
  if (!accepts(context, content_type)) {
    respond_text(context, 406, "Accept does not take the request's own Content-Type; nothing was stored");
    co_return ok;
  }

  CO_TRY(co_await context.session.read_all(write.content.value(), limits::value_bytes, "the value"));
  CO_TRY_ASSIGN(const Object object,
                co_await service::put_object(context.session, std::move(key), std::move(write), options));
  if (keyless) {
    const std::string keys =
        dialect == Dialect::legacy ? "/riak/" + url_encode(context.path("bucket")) : bucket_path(context) + "/keys";
    context.exchange.add_header("Location", fmt::format("{}/{}", keys, new_name));
  }
  if (object.live()) {
    const int status = object.siblings.front().content.value.empty() ? 204 : 200;
    respond_with_object(context, object, dialect, keyless ? 201 : status);
  } else {
    context.exchange.respond(keyless ? 201 : 204);
  }
  co_return ok;
}

template <Dialect dialect>
Task<Status> put_route(Context& context) {
  return answer_write(context, dialect);
}

Task<Status> delete_route(Context& context) {
  CO_TRY_ASSIGN(Key key, key_in_bucket(context, context.path("key")));
  CO_TRY_ASSIGN(const CallOptions options, parse_call_options(context.query));
  CO_TRY_ASSIGN(service::Basis basis, basis_of(context));
  CO_TRY_ASSIGN(const service::Deletion deletion,
                co_await service::delete_object(context.session, std::move(key), std::move(basis), options));
  if (deletion.was_live) {
    context.exchange.respond(204);
  } else {
    respond_not_found(context, deletion.tombstone);
  }
  co_return ok;
}

constexpr std::array<Parameter, 6> get_parameters{
    {{"r", "N", "How many replicas must answer"},
     {"pr", "N", "How many of them must be the key's own"},
     {"sloppy_quorum", "", "Let other nodes stand in for replicas that are down", Parameter::Kind::boolean},
     {"notfound_ok", "", "If false, look on all replicas for a key that r of them lack", Parameter::Kind::boolean},
     {"vtag", "TAG", "Pick one sibling"},
     {"timeout", "MS", "Give up after this long"}}};

constexpr std::array<Parameter, 7> put_parameters{
    {{"w", "N", "How many replicas must sync the write"},
     {"dw", "N", "The same"},
     {"pw", "N", "How many of them must be the key's own"},
     {"node_confirms", "N", "How many nodes must sync the write, also in a sloppy quorum"},
     {"sloppy_quorum", "", "Let other nodes stand in for replicas that are down", Parameter::Kind::boolean},
     {"timeout", "MS", "Give up after this long"},
     {"returnbody", "", "Answer with the object as the write left it", Parameter::Kind::boolean}}};

template <Dialect dialect>
void add_routes_under(Routes& routes, const std::string& keys) {
  const std::string key = keys + "/{key}";
  const RouteTraits of_write{.parameters = put_parameters, .body = "*/*"};
  routes.push_back({"GET", key, Right::read, get_route<dialect>, "Reads an object", {.parameters = get_parameters}});
  routes.push_back({"PUT", key, Right::write, put_route<dialect>, "Stores an object", of_write});
  routes.push_back({"POST", key, Right::write, put_route<dialect>, "Stores an object", of_write});
  routes.push_back({"DELETE",
                    key,
                    Right::write,
                    delete_route,
                    "Deletes an object or a data type",
                    {.parameters = std::span(put_parameters).first(put_parameters.size() - 1)}});
  routes.push_back({"POST", keys, Right::write, put_route<dialect>, "Stores an object under a new key", of_write});
}

}  // namespace

void add_object_routes(Routes& routes) {
  for (const std::string bucket : bucket_patterns) add_routes_under<Dialect::current>(routes, bucket + "/keys");
  add_routes_under<Dialect::legacy>(routes, legacy_bucket_pattern);
  add_batch_routes(routes);
  add_discovery_routes(routes);
  add_index_routes(routes);
  add_listing_routes(routes);
}

}  // namespace dendro
