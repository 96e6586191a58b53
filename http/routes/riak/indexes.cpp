// Queries of secondary indexes.
#include "base/text.h"
#include "formats/quorums.h"
#include "http/routes/riak/listing_reply.h"
#include "http/routes/riak/riak_routes.h"
#include "service/objects/listings.h"

namespace dendro {
namespace {

Result<bool> flag_in(const Query& query, std::string_view name) {
  const auto flag = query.boolean(name);
  if (flag) return flag->value_or(false);
  return error(Errc::invalid, "Invalid \"{}\". {} is not a boolean", name, in_quotes(query.find(name).value_or("")));
}

Task<Status> query_index(Context& context) {
  ScanSpec spec;
  CO_TRY_ASSIGN(spec.bucket, bucket_in_path(context));
  CO_TRY_ASSIGN(spec.quorums, parse_quorums(context.query));
  const std::string_view term = context.path("term");
  CO_TRY(service::aim_at_terms(spec, context.path("index"), term, context.path("last", term)));
  if (const auto pattern = context.query.find("term_regex")) CO_TRY(service::filter_terms(spec, *pattern));
  CO_TRY_ASSIGN(const bool streams, flag_in(context.query, "stream"));
  CO_TRY_ASSIGN(bool with_terms, flag_in(context.query, "return_terms"));
  CO_TRY(flag_in(context.query, "pagination_sort"));  // Results are always in order.
  with_terms = with_terms && !spec.index.empty() && !context.path("last").empty();
  const ListingStyle style = streams ? ListingStyle::parts : ListingStyle::whole;
  ListingReply reply(context, style, with_terms ? "results" : "keys");
  if (with_terms) reply.show_terms();
  co_return co_await reply.send_keys(std::move(spec));
}

constexpr std::array<Parameter, 8> index_parameters{
    {{"return_terms", "", "In a range, show each key's term", Parameter::Kind::boolean},
     {"term_regex", "RE", "Only the terms that contain a match"},
     {"max_results", "N", "The size of a page"},
     {"continuation", "TEXT", "Go on after the page that gave this"},
     {"stream", "", "Answer in parts, as results are found", Parameter::Kind::boolean},
     {"encoding", "url", "Percent-encode keys and terms, which keeps those that are not UTF-8"},
     {"r", "N", "How many replicas must answer"},
     {"timeout", "MS", "Give up after this long"}}};

}  // namespace

void add_index_routes(Routes& routes) {
  const RouteTraits traits{.parameters = index_parameters};
  for (const std::string bucket : bucket_patterns) {
    const std::string index = bucket + "/index/{index}";
    routes.push_back(
        {"GET", index, Right::read, query_index, "Finds the keys with an empty term, or with $bucket all", traits});
    routes.push_back({"GET", index + "/{term}", Right::read, query_index, "Finds the keys with a term", traits});
    routes.push_back(
        {"GET", index + "/{term}/{last}", Right::read, query_index, "Finds the keys with a term in a range", traits});
  }
}

}  // namespace dendro
