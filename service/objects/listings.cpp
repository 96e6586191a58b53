#include "service/objects/listings.h"

#include "base/text.h"
#include "coordinator/objects/buckets.h"
#include "service/objects/buckets.h"
#include "service/objects/content.h"
#include "storage/index.h"
#include "storage/term_filter.h"

namespace dendro::service {

Status aim_at_terms(ScanSpec& spec, std::string_view field, std::string_view low, std::string_view high) {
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

Status filter_terms(ScanSpec& spec, std::string_view pattern) {
  if (is_integer_index(spec.index))
    return error(Errc::invalid, "Can not use term regular expressions on integer queries");
  auto key_filter = encode_term_filter(pattern, spec.index.empty());
  if (!key_filter)
    return error(Errc::invalid, "Invalid term regular expression {} : {}", in_quotes(pattern),
                 in_quotes(key_filter.error().message));
  spec.key_filters = {std::move(*key_filter)};
  return ok;
}

Task<Result<Scan>> list_keys(Session& session, ScanSpec spec) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_bucket(session, Right::read, spec.bucket.type, spec.bucket.name));
  CO_TRY(co_await session.take_turn());
  spec.abandoned = [given_up = std::move(spec.abandoned), gone = session.abandonment()] {
    return (given_up && given_up()) || gone();
  };
  co_return Buckets(*cluster).list(std::move(spec));
}

Task<Result<std::vector<std::string>>> list_bucket_names(Session& session, const BucketRange& range) {
  CO_TRY(session.authorize_somewhere(Right::read));
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_type(session, range.type));
  CO_TRY(co_await session.take_turn());
  const std::function<bool(const std::string&)> readable = [&](const std::string& name) {
    return session.allows(Right::read, Resource::bucket(range.type, name));
  };
  co_return co_await Buckets(*cluster).names(range, readable);
}

}  // namespace dendro::service
