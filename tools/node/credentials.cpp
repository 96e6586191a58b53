// Makes a cluster's secret and authority once, and a folder of credentials for each node.
#include <sys/stat.h>

#include <sstream>

#include "base/descriptor.h"
#include "net/security/certificates.h"
#include "net/security/crypto.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/cli/text_file.h"
#include "tools/node/serve_options.h"

namespace dendro {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t secret_bytes = 32;
constexpr std::uint32_t days_max = 7300;

Status make_private_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST) return ok;
  return error(Errc::storage, "cannot create the folder {}: {}", folder.string(), system_message());
}

bool is_there(const fs::path& file) {
  std::error_code failure;
  return fs::exists(file, failure) || failure;
}

class MakeCredentials final : public Command {
  Options options() override {
    return {{"DIR", &folder_, "Where the cluster's secret and authority are, or are to be made", "", true},
            {"HOST", &hosts_, "A node's name or IP address, or several of one node with commas between", "", true},
            {"--days", &days_, "How long the nodes' certificates last", "DAYS"}};
  }

  Result<Exit> run() override {
    if (days_ < 1 || days_ > days_max) return wrong_usage(fmt::format("--days must be from 1 to {}", days_max));
    const fs::path folder = folder_;
    const fs::path authority_key = folder / "ca.key";
    const bool is_new = !is_there(authority_key);
    if (is_new && is_there(folder / authority_file)) {
      return error(Errc::conflict, "{} has no ca.key: run this where the cluster's credentials were first made",
                   folder_);
    }
    Identity authority = new_authority();
    if (!is_new) {
      TRY_ASSIGN(authority.certificate, read_text_file(folder / authority_file));
      TRY_ASSIGN(authority.key, read_text_file(authority_key));
    }
    std::vector<std::pair<fs::path, Identity>> nodes;
    for (const std::string& list : hosts_) {
      std::vector<std::string> names;
      std::istringstream items(list + ",localhost,127.0.0.1,::1");
      for (std::string name; std::getline(items, name, ',');) names.push_back(name);
      auto identity = issue_certificate(authority, names, static_cast<int>(days_));
      if (!identity) return wrong_usage(identity.error().message);
      nodes.emplace_back(folder / names.front(), std::move(*identity));
    }

    TRY(make_private_folder(folder));
    if (is_new) {
      if (!is_there(folder / secret_file)) TRY(write_text_file(folder / secret_file, random_hex(secret_bytes) + "\n"));
      TRY(write_text_file(authority_key, authority.key));
      TRY(write_text_file(folder / authority_file, authority.certificate, true));
    }
    TRY_ASSIGN(const std::string secret, read_text_file(folder / secret_file));
    std::string summary;
    for (const auto& [place, identity] : nodes) {
      TRY(make_private_folder(place));
      TRY(write_text_file(place / secret_file, secret));
      TRY(write_text_file(place / authority_file, authority.certificate, true));
      TRY(write_text_file(place / key_file, identity.key));
      TRY(write_text_file(place / certificate_file, identity.certificate, true));
      summary += fmt::format("  {}\n", place.string());
    }
    TRY(print(fmt::format(
        "Copy each of these folders to its node, and give it to `dendro serve` as --credentials:\n{}"
        "Keep {} to yourself: it adds nodes and renews certificates. To run commands as the administrator:\n"
        "  export DENDRO_CA_FILE={} DENDRO_TOKEN_FILE={}\n",
        summary, folder_, fs::absolute(folder / authority_file).string(),
        fs::absolute(folder / secret_file).string())));
    return Exit::done;
  }

  std::string folder_;
  std::vector<std::string> hosts_;
  std::uint32_t days_ = 825;  // The most that all browsers accept from a private authority.
};

}  // namespace

std::unique_ptr<Command> credentials_command() { return std::make_unique<MakeCredentials>(); }

}  // namespace dendro
