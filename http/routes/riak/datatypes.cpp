// The routes of the data types, and of Riak's older counters.
#include <charconv>

#include "base/text.h"
#include "formats/datatype_json.h"
#include "formats/text/json_cursor.h"
#include "http/routes/errors.h"
#include "http/routes/riak/object_reply.h"
#include "http/routes/riak/riak_routes.h"
#include "service/objects/buckets.h"
#include "service/objects/datatypes.h"

namespace dendro {
namespace {

// Work on more than this leaves the loop.
constexpr std::size_t quick_bytes = limits::inline_value_bytes;

constexpr std::array<Parameter, 3> datatype_parameters{
    {{"include_context", "BOOLEAN", "Whether a set or a map comes with its context", Parameter::Kind::boolean},
     {"start", "INDEX", "The first item of a list to show; a negative index counts from the back"},
     {"stop", "INDEX", "The last item to show"}}};

struct Target {
  Key key;
  service::DatatypeKind kind;
  CallOptions options;
  std::optional<ItemRange> range;
  bool shows_context = false;
};

Result<std::int64_t> index_parameter(const Query& query, std::string_view name, std::int64_t absent) {
  const auto text = query.find(name);
  if (!text) return absent;
  std::int64_t index = 0;
  const auto [end, failure] = std::from_chars(text->begin(), text->end(), index);
  if (failure == std::errc() && end == text->end()) return index;
  return error(Errc::invalid, "{} query parameter must be an integer", name);
}

Result<Target> target_of(const Context& context, std::string_view name) {
  Target target;
  TRY_ASSIGN(target.key, key_in_bucket(context, name));
  TRY_ASSIGN(target.kind, service::datatype_of(context.session, target.key));
  TRY_ASSIGN(target.options, parse_call_options(context.query));
  TRY_ASSIGN(const auto include_context, context.query.boolean("include_context"));
  target.shows_context =
      include_context != false && (target.kind.type == DataType::set || target.kind.type == DataType::map);
  if (target.kind.type == DataType::list) {
    TRY_ASSIGN(const std::int64_t start, index_parameter(context.query, "start", 0));
    TRY_ASSIGN(const std::int64_t stop, index_parameter(context.query, "stop", -1));
    target.range = {start, stop};
  }
  return target;
}

bool redirected_to_counters(Context& context) {
  if (context.path("type") != default_type) return false;
  context.exchange.add_header("Location", fmt::format("/buckets/{}/counters/{}", url_encode(context.path("bucket")),
                                                      url_encode(context.path("key"))));
  context.exchange.respond(301, text_type, "Counters in the default bucket-type should use the legacy URL\n");
  return true;
}

Task<Result<std::optional<Contents>>> read_value(Context& context, const Target& target) {
  return service::get_datatype(context.session, target.key, target.kind.type, target.range, target.options);
}

Task<Result<DatatypeOutcome>> update_value(Context& context, const Target& target, DatatypeUpdate update) {
  return service::update_datatype(context.session, target.key, target.kind.type, std::move(update), target.options);
}

template <class Work>
auto compute(Context& context, std::size_t bytes, Work work) -> Task<decltype(work())> {
  if (bytes <= quick_bytes) co_return work();
  co_return co_await context.session.compute(std::move(work));
}

// `contents` and `popped` may each be null.
Task<Status> respond_with(Context& context, int status, const Target& target, const Contents* contents,
                          const std::vector<std::string>* popped) {
  std::string body;
  JsonWriter json(body);
  json.open_object().member("type", name_of(target.kind.type));
  if (contents != nullptr) {
    const auto print = [&] { return value_json(target.kind.type, target.kind.hll_precision, *contents); };
    CO_TRY_ASSIGN(const std::string value, co_await compute(context, contents->entries.size(), print));
    json.key("value").raw(value);
    if (target.range) json.member("length", contents->length);
    if (target.shows_context) json.member("context", context_text(contents->clock));
  }
  if (popped != nullptr) json.key("popped").array_of(*popped);
  json.close_object();
  context.exchange.respond(status, json_type, body);
  co_return ok;
}

Task<Status> get_datatype(Context& context) {
  if (redirected_to_counters(context)) co_return ok;
  CO_TRY_ASSIGN(const Target target, target_of(context, context.path("key")));
  CO_TRY_ASSIGN(const auto contents, co_await read_value(context, target));
  if (contents) co_return co_await respond_with(context, 200, target, &*contents, nullptr);
  const auto absent = [&](JsonWriter& json) {
    json.member("type", name_of(target.kind.type)).member("error", "notfound");
  };
  context.exchange.respond(404, json_type, json_object(absent));
  co_return ok;
}

Task<Status> update_datatype(Context& context) {
  if (redirected_to_counters(context)) co_return ok;
  const bool keyless = context.path("key").empty();
  const std::string new_name = keyless ? new_key_name(context.session.loop()) : "";
  CO_TRY_ASSIGN(const Target target, target_of(context, context.path("key", new_name)));
  CO_TRY_ASSIGN(const auto return_body, context.query.boolean("returnbody"));
  if (media_type(context.header("Content-Type").value_or("")) != json_type) {
    context.exchange.respond(406, text_type, "an operation must have the Content-Type application/json\n");
    co_return ok;
  }

  std::string body;
  CO_TRY(co_await context.session.read_all(body, limits::value_bytes, "the operation"));
  const auto measure = [&] { return json_markup_bytes(body); };
  const std::size_t markup = co_await compute(context, body.size(), measure);
  if (markup > 2 * limits::msgpack_items)  // An element has a quote and a comma.
    co_return error(Errc::too_large, "an operation has at most {} elements", limits::msgpack_items);
  CO_TRY(context.session.input().grow_for_work(markup * sizeof(std::string)));
  DatatypeUpdate update{.wants_contents = return_body == true, .range = target.range};
  const auto parse = [&] { return parse_operation(target.kind.type, target.kind.hll_precision, body); };
  CO_TRY_ASSIGN(update.operation, co_await compute(context, body.size(), parse));
  const bool pops = service::pops(update.operation);

  const auto outcome = co_await update_value(context, target, std::move(update));
  // What was to be removed is not there. The message is its name.
  if (!outcome && outcome.error().code == Errc::not_found && outcome.error().cause == Cause::none) {
    context.exchange.respond(
        500, text_type,
        fmt::format("Error:\n{{precondition,{{not_present,<<{}>>}}}}\n", in_quotes(outcome.error().message)));
    co_return ok;
  }
  if (!outcome) co_return outcome.error();
  if (keyless) context.exchange.add_header("Location", fmt::format("{}/keys/{}", bucket_path(context), new_name));
  if (!pops && return_body != true) {
    context.exchange.respond(keyless ? 201 : 204);
    co_return ok;
  }
  const Contents* const contents = return_body == true ? &outcome->contents : nullptr;
  const std::vector<std::string>* const popped = pops ? &outcome->popped : nullptr;
  co_return co_await respond_with(context, keyless ? 201 : 200, target, contents, popped);
}

Result<Target> counter_target(const Context& context) {
  Target target;
  TRY_ASSIGN(target.key, key_in_bucket(context, context.path("key")));
  TRY_ASSIGN(target.options, parse_call_options(context.query));
  return target;
}

Status respond_with_total(Context& context, const Contents& contents) {
  TRY_ASSIGN(const std::string total, value_json(DataType::counter, 0, contents));
  context.exchange.respond(200, text_type, total);
  return ok;
}

Task<Status> get_counter(Context& context) {
  CO_TRY_ASSIGN(const Target target, counter_target(context));
  CO_TRY_ASSIGN(const auto contents, co_await read_value(context, target));
  if (!contents) co_return error(Errc::not_found, "not found");
  co_return respond_with_total(context, *contents);
}

Task<Status> increment_counter(Context& context) {
  CO_TRY_ASSIGN(const Target target, counter_target(context));
  CO_TRY_ASSIGN(const auto return_value, context.query.boolean("returnvalue"));
  if (return_value == true) CO_TRY(service::authorize_showing(context.session, target.key));
  // Riak ends this one message without a line end.
  if (const Status takes = service::check_takes_counters(context.session, target.key); !takes) {
    context.exchange.respond(http_status(takes.error()), text_type, takes.error().message);
    co_return ok;
  }
  CO_TRY_ASSIGN(const std::string body, co_await context.read_small_body());
  CO_TRY_ASSIGN(Step step, parse_increment(std::string_view(body).substr(0, body.find_last_not_of(" \r\n") + 1)));
  DatatypeUpdate update{.wants_contents = return_value == true};
  update.operation.steps.push_back(std::move(step));
  CO_TRY_ASSIGN(const auto outcome, co_await update_value(context, target, std::move(update)));
  if (return_value == true) co_return respond_with_total(context, outcome.contents);
  context.exchange.respond(204);
  co_return ok;
}

}  // namespace

void add_datatype_routes(Routes& routes) {
  const std::string values = "/types/{type}/buckets/{bucket}/datatypes";
  const RouteTraits updating{.parameters = datatype_parameters, .body = json_type};
  routes.push_back(
      {"GET", values + "/{key}", Right::read, get_datatype, "Reads a data type", {.parameters = datatype_parameters}});
  routes.push_back({"POST", values + "/{key}", Right::write, update_datatype, "Updates a data type", updating});
  routes.push_back({"POST", values, Right::write, update_datatype, "Makes a data type under a new key", updating});
  const std::string counter = "/buckets/{bucket}/counters/{key}";
  routes.push_back({"GET", counter, Right::read, get_counter, "Reads a counter in an untyped bucket"});
  routes.push_back({"POST",
                    counter,
                    Right::write,
                    increment_counter,
                    "Adds to a counter in an untyped bucket",
                    {.body = "text/plain"}});
}

}  // namespace dendro
