#pragma once

#include <functional>

#include "tools/cli/client_operation.h"
#include "tools/cli/command.h"

namespace dendro {

// The answer to an operation of one request.
class OperationAnswer {
 public:
  explicit OperationAnswer(std::string json) : json_(std::move(json)) {}

  const std::string& json() const { return json_; }
  // Zero and empty for a member that it lacks.
  std::uint64_t count(const char* name) const;
  std::string text(const char* name) const;
  // Prints it or `summary`, and how to undo it.
  Result<Exit> show(bool as_json, std::string_view summary) const;

 private:
  std::string json_;
};

// The flags --dry-run, --yes and --purge, and the question that a command asks on a terminal before it destroys.
class OperationFlags {
 public:
  // What a dry run finds that the command would destroy. Empty if it cannot be counted.
  using Count = std::function<Result<std::optional<std::uint64_t>>(ClientOperation& dry_run)>;

  // Adds those of the flags that `own` lacks.
  Options added_to(Options own, bool with_purge = true);
  void set_dry_run(bool dry_run) { options_.dry_run = dry_run; }
  const OperationOptions& options() const { return options_; }
  bool any_given() const { return options_.dry_run || options_.purge || yes_; }
  // "would be" or "were".
  std::string_view were() const { return options_.dry_run ? "would be" : "were"; }

  // Fails if the user says no. `loss` follows the count, as in "readings would be erased".
  Status confirm(Client& client, const std::string& action, std::string_view loss, const Count& count) const;
  // Confirms and sends an operation of one request. Without a `loss` it does not ask.
  Result<OperationAnswer> run(Client& client, const std::string& action, std::string_view loss,
                              const ClientRequest& request) const;
  // Confirms the drop of what `target` names, sends it, and prints the answer. `items` are what it holds.
  Result<Exit> drop(Client& client, const std::string& target, std::string_view name, std::string_view items,
                    bool as_json) const;
  // As run(), for a request about an earlier operation, which takes no id.
  Result<OperationAnswer> run_on_operation(Client& client, const std::string& target, std::string_view loss,
                                           bool for_good) const;

 private:
  bool asks() const;

  OperationOptions options_;
  bool yes_ = false;
};

// False for a pipe, which a dry run would use up.
bool can_be_read_twice(const std::string& path);

}  // namespace dendro
