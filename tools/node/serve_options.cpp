#include "tools/node/serve_options.h"

#include <sched.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "tools/cli/text_file.h"

namespace dendro {
namespace {

constexpr std::uint32_t threads_max = 256;
constexpr std::size_t secret_bytes_min = 16;

std::uint32_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::min<std::uint32_t>(CPU_COUNT(&cores), threads_max) : 1;
}

Result<Endpoint> endpoint_in(std::string_view flag, std::string_view text) {
  auto endpoint = Endpoint::parse(text);
  if (!endpoint) return error(Errc::invalid, "{}: {}", flag, endpoint.error().message);
  return endpoint;
}

Status check_origin(std::string_view origin, bool open) {
  if (origin == "*" && open) {
    return error(Errc::invalid,
                 "--allow-origin '*' would let every web page use this node, which has no access control");
  }
  const std::size_t scheme_end = origin.find("://");
  if (origin == "*" ||
      (scheme_end != std::string_view::npos && origin.find_first_of("/* ", scheme_end + 3) == std::string_view::npos)) {
    return ok;
  }
  return error(Errc::invalid, "--allow-origin takes the likes of https://app.example.com, with no path, not {}",
               in_quotes(origin));
}

void warn_if_readable(const std::string& file) {
  struct stat facts {};
  if (stat(file.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) && (facts.st_mode & S_IROTH) != 0) {
    log_warning("{0} is not private to its owner; run: chmod o= {0}", file);
  }
}

}  // namespace

ServeOptions::ServeOptions()
    : threads_(usable_cores()),
      reap_seconds_(Timing().reap / std::chrono::seconds(1)),
      slow_ms_(RequestLogOptions().slow / std::chrono::milliseconds(1)) {}

Options ServeOptions::options() {
  return {
      {"--config", &config_, "A file that sets any of these flags; DENDRO_ variables set them too", "FILE"},
      {"--data", &data_, "The node's folder", "DIR", true},
      {"--listen", &listen_, "The address for clients and other nodes", "HOST:PORT"},
      {"--advertise", &advertise_, "How other nodes reach this one, if not by --listen", "HOST[:PORT]"},
      {"--join", &join_, "A member of the cluster to join; used only while the folder is empty", "HOST:PORT"},
      {"--zone", &zone_, "The node's rack or room; copies of a key go to different zones", "NAME"},
      {"--credentials", &credentials_, "A folder from `dendro credentials`, for access control and TLS", "DIR"},
      {"--secret-file", &secret_file_, "Turns access control on: admits peers, and is the administrator's token",
       "FILE"},
      {"--tls-cert", &tls_cert_, "Turns TLS on: the certificate and its chain, as PEM", "FILE"},
      {"--tls-key", &tls_key_, "The certificate's key, as PEM", "FILE"},
      {"--tls-ca", &tls_ca_, "Also check the certificates of peers, against these authorities", "FILE"},
      {"--behind-proxy", &behind_proxy_,
       "Listen beyond loopback with no TLS, as a proxy adds it and the network is private"},
      {"--allow-origin", &origins_, "A web site whose pages may call this node (CORS)", "ORIGIN"},
      {"--allow-host", &hosts_, "A further name that a node without access control answers to", "NAME"},
      {"--token-rate", &token_rate_, "Requests a second for a token that has no rate of its own; 0 is no limit", "N"},
      {"--max-connections", &connections_, "How many clients may be connected", "N"},
      {"--threads", &threads_, "How many event loops to run", "T"},
      {"--reap-every", &reap_seconds_, "How often to look for tombstones that are safe to drop", "SECONDS"},
      {"--log-format", &log_format_, "With auto, text on a terminal and JSON elsewhere", "auto|text|json"},
      {"--log-requests", &log_requests_, "Log every request"},
      {"--slow-ms", &slow_ms_, "Log the requests that take this long; 0 logs none", "MS"},
      {"--accept-loss", &accept_loss_,
       "Salvage the database, and serve what is left even if no other node has the rest"}};
}

std::string ServeOptions::file(const std::string& flag, std::string_view name) const {
  return !flag.empty() || credentials_.empty() ? flag : (std::filesystem::path(credentials_) / name).string();
}

Result<LogFormat> ServeOptions::log_format() const {
  if (log_format_ == "auto") return isatty(STDERR_FILENO) == 1 ? LogFormat::text : LogFormat::json;
  if (log_format_ == "text" || log_format_ == "json") return log_format_ == "text" ? LogFormat::text : LogFormat::json;
  return error(Errc::invalid, "--log-format must be auto, text or json, not {}", in_quotes(log_format_));
}

Result<Endpoint> ServeOptions::advertised(const Endpoint& listen, const SocketAddress& bound) const {
  if (advertise_.empty())
    return is_numeric_host(listen.host) || names_loopback(listen.host) ? bound.endpoint() : listen;
  if (is_numeric_host(advertise_)) return Endpoint{advertise_, listen.port};
  const bool has_port = advertise_.find(':') != std::string::npos && !advertise_.ends_with(']');
  return endpoint_in("--advertise", has_port ? advertise_ : fmt::format("{}:{}", advertise_, listen.port));
}

Result<HostOptions> ServeOptions::host_options() const {
  TRY_ASSIGN(const Endpoint listen, endpoint_in("--listen", listen_));
  if (!join_.empty()) TRY(endpoint_in("--join", join_));
  if (threads_ < 1 || threads_ > threads_max) {
    return error(Errc::invalid, "--threads must be from 1 to {}, not {}", threads_max, threads_);
  }
  if (reap_seconds_ < 1) return error(Errc::invalid, "--reap-every must be at least 1 second");
  if (connections_ < 1) return error(Errc::invalid, "--max-connections must be at least 1");
  const bool tls = !file(tls_cert_, certificate_file).empty();
  if (tls == file(tls_key_, key_file).empty() || (!tls && !tls_ca_.empty())) {
    return error(Errc::invalid, "TLS needs both --tls-cert and --tls-key");
  }
  const bool open = file(secret_file_, secret_file).empty();
  for (const std::string& origin : origins_) TRY(check_origin(origin, open));

  TRY_ASSIGN(const auto addresses, resolve(listen));
  TRY(check_exposure(addresses.front()));
  TRY_ASSIGN(const Endpoint address, advertised(listen, addresses.front()));
  if (address.host == "0.0.0.0" || address.host == "::") {
    return error(Errc::invalid,
                 "other nodes cannot reach this one at {}: give its name or address with --advertise HOST",
                 address.text());
  }
  HostOptions options{.data = data_,
                      .listen = addresses.front(),
                      .node = {.address = address.text(), .zone = zone_, .join = join_, .accept_loss = accept_loss_},
                      .threads = threads_,
                      .salvage = accept_loss_,
                      .connections = connections_,
                      .token_rate = token_rate_,
                      .guard = {open, listen.port, hosts_, origins_},
                      .log = {std::chrono::milliseconds(slow_ms_), log_requests_}};
  options.node.timing.reap = std::chrono::seconds(reap_seconds_);
  options.guard.hosts.insert(options.guard.hosts.end(), {listen.host, address.host});
  return options;
}

Status ServeOptions::check_exposure(const SocketAddress& listen) const {
  const bool secret = !file(secret_file_, secret_file).empty();
  const bool tls = !file(tls_cert_, certificate_file).empty();
  if (behind_proxy_ && !secret) {
    return error(Errc::forbidden,
                 "--behind-proxy needs access control. Make a secret, and give it as --secret-file:\n"
                 "  (umask 077; openssl rand -hex 32 > secret)");
  }
  if (listen.is_loopback() || (secret && (tls || behind_proxy_))) return ok;
  const std::string host = !advertise_.empty() && Endpoint::parse(advertise_) ? Endpoint::parse(advertise_)->host
                           : !advertise_.empty()                              ? advertise_
                           : listen.is_wildcard()                             ? "HOST"
                                                                              : Endpoint::parse(listen_)->host;
  return error(Errc::forbidden,
               "will not listen on {0}, beyond loopback, without access control and TLS. This sets up both:\n"
               "  dendro credentials keys {1}\n"
               "  dendro serve --data {2} --listen {0}{3} --credentials keys/{1}\n"
               "Or give --secret-file, with --tls-cert and --tls-key, or with --behind-proxy if a proxy adds the TLS.",
               listen_, host, data_, listen.is_wildcard() ? " --advertise " + host : "");
}

Result<Credentials> ServeOptions::load_credentials(const SocketAddress& listen) const {
  Credentials credentials;
  if (const std::string path = file(secret_file_, secret_file); !path.empty()) {
    TRY_ASSIGN(credentials.secrets, read_secrets(path));
    warn_if_readable(path);
    if (std::ranges::any_of(credentials.secrets,
                            [](const std::string& secret) { return secret.size() < secret_bytes_min; })) {
      const Error weak =
          error(Errc::invalid,
                "a secret in {} is too short to be safe: it needs {} characters, as from `openssl rand -hex 32`", path,
                secret_bytes_min);
      if (!listen.is_loopback() || behind_proxy_) return weak;
      log_warning("{}", weak.message);
    }
  }
  if (const TlsFiles files{file(tls_cert_, certificate_file), file(tls_key_, key_file)}; !files.key.empty()) {
    TRY_ASSIGN(credentials.tls, TlsServer::load(files));
    warn_if_readable(files.key);
    TRY_ASSIGN(credentials.tls_to_peers, tls_ca_.empty() ? TlsClient::unverified() : TlsClient::trusting(tls_ca_));
  }
  return credentials;
}

}  // namespace dendro
