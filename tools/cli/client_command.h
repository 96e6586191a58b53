#pragma once

#include <string>
#include <vector>

#include "net/client/client.h"
#include "tools/cli/command.h"

namespace dendro {

// For a request that works through a whole company, table or bucket before it answers.
inline constexpr std::chrono::hours long_request_timeout{24};

// A command that talks to a cluster, and so takes --url, --token and --json.
class ClientCommand : public Command {
 public:
  Options options() final;
  Result<Exit> run() final;

 protected:
  virtual Options own_options() = 0;
  virtual Result<Exit> run_with(Client& client) = 0;

  bool json() const { return json_; }
  std::string urls() const;
  // As " --url U", for a command to copy. It leaves out a token.
  const std::string& connection_flags() const { return connection_flags_; }
  // Another client for the same nodes, and after them for `more`. Any thread may call it.
  Result<Client> make_client(ClientOptions options, const std::vector<std::string>& more = {}) const;
  Result<Client> make_patient_client() const { return make_client({.stall_timeout = long_request_timeout}); }
  // The clients of an UploadPool, which begin at different nodes.
  Result<std::vector<Client>> make_upload_clients(std::chrono::milliseconds retry_for) const;

 private:
  std::vector<std::string> urls_;
  std::optional<std::string> token_;
  std::string token_file_;
  std::string ca_file_;
  std::string connection_flags_;
  bool json_ = false;
};

}  // namespace dendro
