// The flags of `dendro serve`, and the rules for a node that is safe to run.
#pragma once

#include "formats/log_format.h"
#include "http/host.h"
#include "tools/cli/command.h"

namespace dendro {

// What a folder for --credentials holds.
inline constexpr std::string_view secret_file = "secret";
inline constexpr std::string_view certificate_file = "node.pem";
inline constexpr std::string_view key_file = "node.key";
inline constexpr std::string_view authority_file = "ca.pem";

class ServeOptions {
 public:
  ServeOptions();
  Options options();

  // These two fail only for flags that make no sense.
  Result<LogFormat> log_format() const;
  Result<HostOptions> host_options() const;
  // Reads the files. Fails if they, or the lack of them, would leave a node at `listen` unsafe.
  Result<Credentials> load_credentials(const SocketAddress& listen) const;

 private:
  // The flag's own value, or else the file of that name in the folder of --credentials.
  std::string file(const std::string& flag, std::string_view name) const;
  Result<Endpoint> advertised(const Endpoint& listen, const SocketAddress& bound) const;
  Status check_exposure(const SocketAddress& listen) const;

  std::string config_;
  std::string data_;
  std::string listen_ = "127.0.0.1:8098";
  std::string advertise_;
  std::string join_;
  std::string zone_;
  std::string credentials_;
  std::string secret_file_;
  std::string tls_cert_;
  std::string tls_key_;
  std::string tls_ca_;
  bool behind_proxy_ = false;
  std::vector<std::string> hosts_;
  std::vector<std::string> origins_;
  std::uint32_t token_rate_ = 0;
  std::uint32_t connections_ = limits::connections_max;
  std::uint32_t threads_;
  std::uint32_t reap_seconds_;
  std::string log_format_ = "auto";
  bool log_requests_ = false;
  std::uint32_t slow_ms_;
  bool accept_loss_ = false;
};

}  // namespace dendro
