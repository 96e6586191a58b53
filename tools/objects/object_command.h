#pragma once

#include "formats/url.h"
#include "tools/cli/client_command.h"

namespace dendro {

// A command on one key: get, put or delete.
class ObjectCommand : public ClientCommand {
 protected:
  // `quorums` names the quorum flags that it takes.
  explicit ObjectCommand(std::initializer_list<std::string_view> quorums);

  virtual Options object_options() = 0;
  // `request` has its path, and the context if one was given.
  virtual Result<Exit> run_on(Client& client, ClientRequest request) = 0;

  Option context_option();
  // Adds the quorums, and `vtag` unless it is empty.
  Result<Reply> send(Client& client, ClientRequest request, std::string_view vtag = {}) const;
  // The reply's failure, with the key's name.
  Error failure_of(const Reply& reply) const;
  // With --json, prints the bucket, the key and `"field": true`.
  Result<Exit> confirm(const char* field) const;

 private:
  Options own_options() final;
  Result<Exit> run_with(Client& client) final;

  std::string bucket_;
  std::string key_;
  std::string type_ = "default";
  std::string context_;
  std::vector<std::pair<std::string_view, std::optional<std::string>>> quorums_;
  bool sloppy_ = false;
  Query query_;
};

}  // namespace dendro
