#include "tools/client_command.h"

#include <cstdlib>
#include <sstream>

namespace dendro {

Options ClientCommand::options() {
  Options all = own_options();
  all.push_back({"--url", &urls_,
                 "A node; repeat it, or use commas, for failover (default: $DENDRO_URL, or http://127.0.0.1:8098)",
                 "URL"});
  all.push_back({"--json", &json_, "Print the result as JSON"});
  return all;
}

Result<Exit> ClientCommand::run() {
  if (urls_.empty()) {
    const char* configured = std::getenv("DENDRO_URL");
    urls_.emplace_back(configured != nullptr && *configured != '\0' ? configured : "http://127.0.0.1:8098");
  }
  auto client = make_client({});
  if (!client) return wrong_usage(client.error().message);
  return run_with(*client);
}

Result<Client> ClientCommand::make_client(ClientOptions options, const std::vector<std::string>& more) const {
  std::vector<std::string> urls;
  for (const std::string& list : urls_) {
    std::istringstream items(list);
    for (std::string url; std::getline(items >> std::ws, url, ',');) urls.push_back(url);
  }
  urls.insert(urls.end(), more.begin(), more.end());
  return Client::make(urls, options);
}

}  // namespace dendro
