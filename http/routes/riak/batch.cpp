// Many keys of one bucket in one request. Each is read or written by itself, as on the object routes.

#include "base/limits_objects.h"
#include "formats/quorums.h"
#include "http/routes/late_response.h"
#include "http/routes/riak/batch_items.h"
#include "http/routes/riak/listing_reply.h"
#include "http/routes/riak/riak_routes.h"

namespace dendro {
namespace {

Task<Status> post_batch(Context& context) {
  Session& session = context.session;
  CO_TRY_ASSIGN(const BucketId bucket, bucket_in_path(context));
  CO_TRY_ASSIGN(const Quorums quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const bool url_encoded, names_are_url_encoded(context.query));

  std::string body;
  CO_TRY(co_await session.read_all(body, limits::batch_bytes, "a batch"));
  CO_TRY_ASSIGN(service::BatchLists lists,
                co_await session.compute([&] { return parse_batch(body, bucket, url_encoded); }));
  const auto is_loaded_later = [](const service::BatchItem& item) { return item.load != nullptr; };
  const auto& puts = lists[static_cast<std::size_t>(service::BatchVerb::put)];
  if (!puts || std::ranges::none_of(*puts, is_loaded_later)) std::string().swap(body);

  CO_TRY(co_await service::run_batch(session, bucket, lists, quorums));
  const auto all_done = [](const auto& items) {
    return !items ||
           std::ranges::all_of(*items, [](const service::BatchItem& item) { return static_cast<bool>(item.outcome); });
  };
  LateResponse response(context.exchange, std::ranges::all_of(lists, all_done) ? 200 : 207, json_type);
  for (BatchReply reply(lists, url_encoded);;) {
    const std::string_view text = co_await session.compute([&] { return reply.next(); });
    if (reply.ended()) co_return co_await response.finish(text);
    CO_TRY(co_await response.put(text));
  }
}

constexpr std::array<Parameter, 3> batch_parameters{{{"r", "N", "How many replicas must answer each read"},
                                                     {"w", "N", "How many replicas must sync each write"},
                                                     {"encoding", "url", "The keys are percent-encoded"}}};

}  // namespace

void add_batch_routes(Routes& routes) {
  for (const std::string bucket : bucket_patterns) {
    routes.push_back({"POST",
                      bucket + "/batch",
                      Right::none,
                      post_batch,
                      "Stores, deletes and reads many objects",
                      {.check = Check::handler, .parameters = batch_parameters, .body = json_type}});
  }
}

}  // namespace dendro
