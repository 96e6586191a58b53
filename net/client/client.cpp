#include "net/client/client.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "net/client/connection.h"

namespace dendro {
namespace {

using namespace std::chrono_literals;

struct Url {
  Endpoint endpoint;
  std::string prefix;          // Empty, or a path with no slash at its end.
  std::optional<bool> secure;  // Empty if it has no scheme.
};

Result<Url> parse_url(std::string_view text) {
  Url url;
  std::string_view address = text;
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (!starts_ignoring_case(text, scheme)) continue;
    url.secure = scheme == "https://";
    address.remove_prefix(scheme.size());
  }
  if (address.find('@') != std::string_view::npos) {
    return error(Errc::invalid, "a URL may not hold a password: give the token with --token or DENDRO_TOKEN");
  }
  while (address.ends_with('/')) address.remove_suffix(1);
  url.prefix = address.substr(std::min(address.find('/'), address.size()));
  address.remove_suffix(url.prefix.size());
  const auto fits_path = [](unsigned char byte) { return byte > ' ' && byte <= '~' && byte != '?' && byte != '#'; };
  const bool has_port = address.find(':') != std::string_view::npos && !address.ends_with(']');
  auto node = Endpoint::parse(fmt::format("{}{}", address,
                                          !url.secure || has_port ? ""
                                          : *url.secure           ? ":443"
                                                                  : ":80"));
  if (!node || !std::ranges::all_of(url.prefix, fits_path)) {
    return error(Errc::invalid, "{} is not a URL of the form http://HOST:PORT or https://HOST:PORT, with any /PREFIX",
                 in_quotes(text));
  }
  url.endpoint = std::move(*node);
  return url;
}

// As for a quota, which neither another node nor a short wait would get past.
bool asks_for_long_wait(const Reply& reply, std::chrono::milliseconds patience) {
  const std::uint64_t seconds = parse_unsigned(reply.headers.find("Retry-After").value_or("")).value_or(0);
  return reply.status == 503 && seconds > static_cast<std::uint64_t>(std::max(patience / 1s, 10s / 1s));
}

std::string explain_proxy(const Reply& reply) {
  const std::string proxy = fmt::format("the proxy {}", in_quotes(reply.headers.find("Server").value_or("")));
  if (reply.status == 413) {
    return fmt::format(
        "{} refuses a body of {} bytes, which cannot be sent in parts: raise its limit, which in nginx is "
        "client_max_body_size, 1 MB by default",
        proxy, reply.request_bytes);
  }
  if (reply.status == 404) return proxy + " has nothing at this path: check the prefix in the URL";
  if (reply.status >= 500) return proxy + " got no answer from a node that it could pass on: see its log";
  return fmt::format("{} refuses the request with {}: see its log", proxy, in_quotes(reason_phrase(reply.status)));
}

}  // namespace

// A node words its errors as plain text or JSON. Riak has pages of its own for 500.
bool Reply::is_from_proxy() const {
  return status >= 400 && status != 500 && headers.find("Server") &&
         media_type(headers.find("Content-Type").value_or("")) == "text/html";
}

Error Reply::failure() const {
  constexpr std::size_t shown_max = 2000;
  Errc code = Errc::invalid;
  if (status == 401 || status == 403) code = Errc::forbidden;
  if (status == 429) code = Errc::unavailable;
  if (status == 404) code = Errc::not_found;
  if (status == 409) code = Errc::conflict;
  if (status == 413) code = Errc::too_large;
  if (status >= 500) code = headers.find("X-Dendro-Outcome") == "refused" ? Errc::unavailable : Errc::unknown;
  if (is_from_proxy()) return error(code, "{} (HTTP {})", explain_proxy(*this), status);
  std::string text = body.substr(0, std::min(body.find_last_not_of("\r\n") + 1, shown_max));
  // What a 503 says of its outcome has a line of its own.
  if (const std::size_t last = text.rfind('\n'); status == 503 && last != std::string::npos)
    text.replace(last, 1, ". ");
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, ' ');
  return error(code, "{} (HTTP {})", text.empty() ? reason_phrase(status) : text, status);
}

Client::Client(std::vector<Target> nodes, ClientOptions options)
    : nodes_(std::move(nodes)), options_(std::move(options)), current_(options_.first_node % nodes_.size()) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Result<Client> Client::make(const std::vector<std::string>& urls, ClientOptions options) {
  if (urls.empty()) return error(Errc::invalid, "no URL was given");
  std::vector<Target> nodes;
  std::optional<TlsClient> tls;
  std::optional<bool> secure;
  for (const std::string& text : urls) {
    TRY_ASSIGN(Url url, parse_url(text));
    if (url.secure) secure = url.secure;
    const bool use_tls = secure.value_or(!options.token.empty() && !names_loopback(url.endpoint.host));
    if (use_tls && !tls) {
      TRY_ASSIGN(tls, TlsClient::trusting(options.ca_file));
    }
    nodes.push_back({std::move(url.endpoint), std::move(url.prefix), use_tls ? tls : std::nullopt});
  }
  return Client(std::move(nodes), std::move(options));
}

Result<Reply> Client::send(const ClientRequest& request, const Sink& sink) {
  std::optional<Status> delivered;
  const Sink watched = [&](std::string_view piece) { return delivered.emplace(sink(piece)); };
  const auto attempt = [&]() -> Result<Reply> {
    if (!connection_ || !connection_->reusable()) {
      TRY_ASSIGN(connection_, ClientConnection::open(nodes_[current_].endpoint, nodes_[current_].tls, options_));
    }
    auto reply = connection_->exchange(nodes_[current_].prefix, request, sink ? watched : Sink());
    if (reply && asks_for_long_wait(*reply, options_.retry_for)) return reply;
    if (reply && (reply->status == 429 || (reply->status >= 502 && reply->status <= 504))) return reply->failure();
    return reply;
  };

  std::optional<std::chrono::steady_clock::time_point> give_up;
  Errc outcome = Errc::unavailable;
  for (auto pause = 50ms;; pause = std::min(2 * pause, 1000ms)) {
    std::string reasons;
    for (std::size_t tried = 0; tried < nodes_.size(); ++tried) {
      auto reply = attempt();
      if (reply) return reply;
      connection_.reset();
      if (delivered && !*delivered) return delivered->error();
      reasons +=
          fmt::format("{}{}: {}", tried > 0 ? "; " : "", nodes_[current_].endpoint.text(), reply.error().message);
      current_ = (current_ + 1) % nodes_.size();
      if (reply.error().code != Errc::unavailable) outcome = Errc::unknown;
      if (delivered || (outcome == Errc::unknown && !request.repeatable)) return Error{outcome, reasons};
    }
    const auto now = std::chrono::steady_clock::now();
    if (!give_up) give_up = now + options_.retry_for;
    if (now >= *give_up) return Error{outcome, reasons};
    std::this_thread::sleep_for(pause);
  }
}

Result<std::string> Client::fetch(const ClientRequest& request) {
  TRY_ASSIGN(Reply reply, send(request));
  if (!reply.succeeded()) return reply.failure();
  return std::move(reply.body);
}

}  // namespace dendro
