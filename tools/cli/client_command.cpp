#include "tools/cli/client_command.h"

#include <sstream>

#include "tools/cli/settings.h"
#include "tools/cli/terminal.h"
#include "tools/cli/text_file.h"

namespace dendro {

Options ClientCommand::options() {
  Options all = own_options();
  all.push_back({"--url", &urls_,
                 "A node; repeat it, or use commas, for failover (default: $DENDRO_URL, or http://127.0.0.1:8098)",
                 "URL"});
  all.push_back({"--token", &token_, "The token (default: $DENDRO_TOKEN, which other users cannot see)", "TOKEN"});
  all.push_back({"--token-file", &token_file_, "A file that holds it (default: $DENDRO_TOKEN_FILE)", "FILE"});
  all.push_back(
      {"--ca-file", &ca_file_, "The authority to trust for https (default: $DENDRO_CA_FILE, or the system's)", "FILE"});
  all.push_back({"--json", &json_, "Print the result as JSON"});
  return all;
}

std::string ClientCommand::urls() const { return fmt::format("{}", fmt::join(urls_, ",")); }

Result<Exit> ClientCommand::run() {
  for (const auto& [flag, value] : {std::pair("--url", urls()), {"--token-file", token_file_}, {"--ca-file", ca_file_}})
    connection_flags_ += value.empty() ? "" : fmt::format(" {} {}", flag, shell_word(value));
  if (urls_.empty()) urls_.push_back(environment("DENDRO_URL"));
  if (ca_file_.empty()) ca_file_ = environment("DENDRO_CA_FILE");
  if (urls_.front().empty()) urls_.front() = ca_file_.empty() ? "http://127.0.0.1:8098" : "https://127.0.0.1:8098";
  // An empty --token is none, so that a script's unset variable does not fall back on the administrator's.
  if (!token_ && token_file_.empty()) {
    if (const std::string set = environment("DENDRO_TOKEN"); !set.empty()) token_ = set;
    token_file_ = environment("DENDRO_TOKEN_FILE");
  }
  if (!token_ && !token_file_.empty()) {
    TRY_ASSIGN(const auto tokens, read_secrets(token_file_));
    token_ = tokens.front();
  }
  auto client = make_client({});
  if (!client) return wrong_usage(client.error().message);
  return run_with(*client);
}

Result<std::vector<Client>> ClientCommand::make_upload_clients(std::chrono::milliseconds retry_for) const {
  constexpr std::size_t requests_at_once = 3;
  std::vector<Client> clients;
  for (std::size_t i = 0; i < requests_at_once; ++i) {
    TRY_ASSIGN(Client client, make_client({.retry_for = retry_for, .first_node = i}));
    clients.push_back(std::move(client));
  }
  return clients;
}

Result<Client> ClientCommand::make_client(ClientOptions options, const std::vector<std::string>& more) const {
  std::vector<std::string> urls;
  for (const std::string& list : urls_) {
    std::istringstream items(list);
    for (std::string url; std::getline(items >> std::ws, url, ',');) urls.push_back(url);
  }
  urls.insert(urls.end(), more.begin(), more.end());
  options.token = without_blanks(token_.value_or(""));
  options.ca_file = ca_file_;
  return Client::make(urls, std::move(options));
}

}  // namespace dendro
