#include "http/routes/router.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "http/routes/errors.h"

namespace dendro {
namespace {

bool is_capture(std::string_view segment) { return segment.starts_with('{'); }

// Empty segments are dropped, so doubled and trailing slashes are harmless.
template <class Add>
void for_each_segment(std::string_view path, Add add) {
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/'));
    if (!segment.empty()) add(segment);
    path.remove_prefix(std::min(segment.size() + 1, path.size()));
  }
}

// A target may be a whole URL, as proxies send it.
std::string_view path_of(std::string_view target) {
  target = target.substr(0, target.find('?'));
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (starts_ignoring_case(target, scheme))
      return target.substr(std::min(target.find('/', scheme.size()), target.size()));
  }
  return target;
}

// The captures that name a resource. Of several, the first here decides.
constexpr std::array realms_in_paths{Realm::company, Realm::table, Realm::bucket};

}  // namespace

Realm realm_in_pattern(std::string_view pattern) {
  for (const Realm realm : realms_in_paths) {
    if (pattern.find(fmt::format("{{{}}}", name_of(realm))) != std::string_view::npos) return realm;
  }
  return Realm::cluster;
}

Resource resource_in_path(const Context& context) {
  for (const Realm realm : realms_in_paths) {
    const std::string_view name = context.path(name_of(realm));
    if (name.empty()) continue;
    return realm == Realm::bucket ? Resource::bucket(context.path("type", default_type), name)
                                  : Resource{realm, {}, name};
  }
  return Resource::cluster();
}

Router::Router(Routes routes) : routes_(std::move(routes)) {
  std::map<std::string_view, Pattern> by_pattern;
  for (const Route& route : routes_) by_pattern[route.pattern].routes.push_back(&route);
  // "{" sorts after every letter and "*", so the map has them in the order in which to try them.
  for (auto& entry : by_pattern) {
    for_each_segment(entry.first, [&](std::string_view segment) { entry.second.segments.push_back(segment); });
    resources_.push_back(std::move(entry.second));
  }
}

const Route* Router::resolve(Context& context) const {
  Exchange& exchange = context.exchange;
  const MessageHead& request = exchange.request();
  const std::string_view path = path_of(request.target);
  boost::container::small_vector<std::string, 8> segments;
  for_each_segment(path, [&](std::string_view segment) { segments.push_back(url_decode(segment)); });
  const auto resource = std::ranges::find_if(resources_, [&](const Pattern& candidate) {
    return std::ranges::equal(candidate.segments, segments, [](std::string_view wanted, std::string_view given) {
      return is_capture(wanted) || wanted == given;
    });
  });
  if (resource == resources_.end()) {
    respond_error(exchange, error(Errc::not_found, "there is no route {}", in_quotes(path)));
    return nullptr;
  }

  const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
  const auto route = std::ranges::find(resource->routes, method, &Route::method);
  if (route == resource->routes.end()) {
    std::string allowed;
    for (const Route* other : resource->routes) {
      allowed.append(allowed.empty() ? "" : ", ").append(other->method == "GET" ? "GET, HEAD" : other->method);
    }
    exchange.add_header("Allow", allowed);
    const bool known = std::ranges::count(routes_, method, &Route::method) > 0;
    exchange.respond(known ? 405 : 501, text_type,
                     fmt::format("{} takes {}, not {}\n", resource->routes[0]->pattern, allowed, in_quotes(method)));
    return nullptr;
  }

  for (std::size_t index = 0; index < segments.size(); ++index) {
    const std::string_view name = resource->segments[index];
    if (is_capture(name)) context.captures.push_back({name.substr(1, name.size() - 2), std::move(segments[index])});
  }
  if (const std::size_t mark = request.target.find('?'); mark != std::string::npos) {
    context.query = Query(std::string_view(request.target).substr(mark + 1));
  }
  return *route;
}

}  // namespace dendro
