#include "http/routes/riak/riak_routes.h"

#include <algorithm>

#include "base/text.h"
#include "formats/quorums.h"
#include "service/objects/buckets.h"

namespace dendro {

Result<BucketId> bucket_in_path(const Context& context) {
  const std::string_view type = context.path("type", default_type);
  TRY(service::find_bucket(context.session, type, context.path("bucket")));
  return BucketId{std::string(type), std::string(context.path("bucket"))};
}

Result<Key> key_in_bucket(const Context& context, std::string_view name) {
  const std::string_view type = context.path("type", default_type);
  TRY(service::find_bucket(context.session, type, context.path("bucket")));
  return Key::make(type, context.path("bucket"), name);
}

Result<std::optional<Duration>> parse_timeout(const Query& query) {
  constexpr std::uint64_t year_ms = 365ULL * 24 * 3600 * 1000;
  const std::string_view text = query.find("timeout").value_or("0");
  const auto milliseconds = parse_unsigned(text);
  if (!milliseconds) return error(Errc::invalid, "Bad timeout value {}", in_quotes(text));
  if (*milliseconds == 0) return std::optional<Duration>();
  return std::optional<Duration>(std::chrono::milliseconds(std::min(*milliseconds, year_ms)));
}

Result<CallOptions> parse_call_options(const Query& query) {
  CallOptions options;
  TRY_ASSIGN(options.quorums, parse_quorums(query));
  TRY_ASSIGN(options.timeout, parse_timeout(query));
  return options;
}

}  // namespace dendro
