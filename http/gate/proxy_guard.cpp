#include "http/gate/proxy_guard.h"

#include <charconv>

#include "base/text.h"
#include "formats/url.h"
#include "net/message/alterations.h"

namespace dendro {
namespace {

// A proxy may escape other bytes than the client did, as long as the segments stay the same.
Status check_sent_path(std::string_view target, std::string_view sent) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (url_decode(path) == url_decode(sent) && std::ranges::count(path, '/') == std::ranges::count(sent, '/')) return ok;
  return error(Errc::invalid,
               "a proxy has changed the path {} into {}: it must pass paths on undecoded, as the nginx.conf that comes "
               "with Dendro does",
               in_quotes(sent), in_quotes(path));
}

Status check_fragile_headers(const Headers& headers, std::string_view count) {
  std::size_t sent = 0;
  std::from_chars(count.begin(), count.end(), sent);
  std::size_t arrived = 0;
  for (std::size_t index = 0; index < headers.size(); ++index) arrived += is_fragile_name(headers[index].name) ? 1 : 0;
  if (arrived >= sent) return ok;
  return error(Errc::invalid,
               "a proxy has dropped {} of the headers with an underscore or a dot in their names, such as those of "
               "indexes: in nginx, set \"ignore_invalid_headers off\"",
               sent - arrived);
}

}  // namespace

Status check_unaltered(const MessageHead& request) {
  if (const auto path = request.headers.find(sent_path_header)) TRY(check_sent_path(request.target, *path));
  const auto fragile = request.headers.find(sent_fragile_header);
  return fragile ? check_fragile_headers(request.headers, *fragile) : ok;
}

}  // namespace dendro
