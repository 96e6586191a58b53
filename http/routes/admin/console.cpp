// The console's files. They are public, as all that it shows comes from the other routes.
#include "http/routes/admin/console.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "http/routes/route.h"
#include "net/security/crypto.h"

namespace dendro {
namespace {

constexpr std::string_view page_name = "index.html";
constexpr std::size_t nonce_bytes = 16;

// The console's folder as seen from the page, which may be /ui or lie in it. A proxy may put any prefix before both.
std::string_view folder_from(std::string_view target) {
  return target.substr(0, target.find('?')).ends_with("/ui") ? "ui/" : "./";
}

// Only the scripts that the page names may run. 'self' would include every stored value.
Task<Status> get_page(Context& context) {
  const std::string nonce = random_hex(nonce_bytes);
  std::string scripts = fmt::format(R"(<script defer nonce="{}" src="/ui/dygraph.min.js"></script>)", nonce);
  const auto load = [&](std::string_view name) {
    scripts += fmt::format(R"(<script type="module" nonce="{}" src="/ui/{}"></script>)", nonce, name);
  };
  for (const auto& [name, bytes] : console_files()) {
    if (name.starts_with("view-")) load(name);
  }
  load("start.js");
  std::string page(console_files().at(page_name));
  page.insert(page.find("</head>"), scripts);
  boost::replace_all(page, "/ui/", folder_from(context.exchange.request().target));
  context.exchange.allow_content(
      fmt::format("default-src 'none'; script-src 'nonce-{}' 'strict-dynamic'; style-src 'self'; img-src 'self'; "
                  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                  nonce));
  context.exchange.add_header("Cache-Control", "no-store");
  context.exchange.add_header("Cross-Origin-Opener-Policy", "same-origin");
  context.exchange.respond(200, "text/html; charset=utf-8", page);
  co_return ok;
}

Task<Status> get_file(Context& context) {
  const std::string_view name = context.path("file");
  const auto file = console_files().find(name);
  if (name == page_name) co_return co_await get_page(context);
  if (file == console_files().end()) co_return error(Errc::not_found, "the console has no file {}", in_quotes(name));
  const std::string_view type = name.ends_with(".js")    ? "text/javascript; charset=utf-8"
                                : name.ends_with(".css") ? "text/css; charset=utf-8"
                                                         : "image/svg+xml";
  context.exchange.add_header("Cache-Control", "no-cache");
  context.exchange.respond(200, type, file->second);
  co_return ok;
}

}  // namespace

void add_console_routes(Routes& routes) {
  routes.push_back({"GET", "/ui", Right::none, get_page, "The console"});
  routes.push_back({"GET", "/ui/{file}", Right::none, get_file, "A script or a style of the console"});
}

}  // namespace dendro
