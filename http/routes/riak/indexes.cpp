// Queries of secondary indexes.
#include "base/text.h"
#include "formats/quorums.h"
#include "http/object_headers.h"
#include "http/routes/riak/listing_reply.h"
#include "http/routes/riak/riak_routes.h"
#include "storage/term_filter.h"

namespace dendro {
namespace {

Result<bool> flag_in(const Query& query, std::string_view name) {
  const auto flag = query.boolean(name);
  if (flag) return flag->value_or(false);
  return error(Errc::invalid, "Invalid \"{}\". {} is not a boolean", name, in_quotes(query.find(name).value_or("")));
}

// Sets the index and the range.
Status aim(ScanSpec& spec, std::string_view field, std::string_view low, std::string_view high) {
  if (equals_ignoring_case(field, "$bucket")) return ok;
  if (equals_ignoring_case(field, "$key")) {
    spec.from = low;
    spec.to = std::string(high) + '\0';
    return ok;
  }
  const auto index = index_named(field);
  if (!index)
    return error(Errc::invalid, "Invalid query: the index {} ends neither in _bin nor in _int", in_quotes(field));
  const auto first = term_of(*index, low);
  const auto last = term_of(*index, high);
  if (!first || !last) {
    return error(Errc::invalid, "Invalid query: the index {} takes integers, not {}", in_quotes(field),
                 in_quotes(first ? high : low));
  }
  spec.index = *index;
  spec.from = index_place(*first);
  spec.to = index_place_after(*last);
  return ok;
}

Status add_pattern(ScanSpec& spec, std::string_view pattern) {
  if (is_integer_index(spec.index))
    return error(Errc::invalid, "Can not use term regular expressions on integer queries");
  auto key_filter = encode_term_filter(pattern, spec.index.empty());
  if (!key_filter)
    return error(Errc::invalid, "Invalid term regular expression {} : {}", in_quotes(pattern),
                 in_quotes(key_filter.error().message));
  spec.key_filters = {std::move(*key_filter)};
  return ok;
}

Task<Status> query_index(Context& context) {
  ScanSpec spec;
  CO_TRY_ASSIGN(spec.bucket, bucket_in_path(context));
  CO_TRY_ASSIGN(spec.quorums, parse_quorums(context.query));
  const std::string_view term = context.path("term");
  CO_TRY(aim(spec, context.path("index"), term, context.path("last", term)));
  if (const auto pattern = context.query.find("term_regex")) CO_TRY(add_pattern(spec, *pattern));
  CO_TRY_ASSIGN(const bool streams, flag_in(context.query, "stream"));
  CO_TRY_ASSIGN(bool with_terms, flag_in(context.query, "return_terms"));
  CO_TRY(flag_in(context.query, "pagination_sort"));  // Results are always in order.
  with_terms = with_terms && !spec.index.empty() && !context.path("last").empty();
  const ListingStyle style = streams ? ListingStyle::parts : ListingStyle::whole;
  CO_TRY_ASSIGN(ListingReply reply, ListingReply::make(context, style, with_terms ? "results" : "keys"));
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
  const RouteTraits traits{.query = true, .parameters = index_parameters};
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
