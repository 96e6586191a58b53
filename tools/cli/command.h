// What a subcommand is. Only main.cpp knows the library that parses the command line.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"

namespace dendro {

enum class Exit : std::uint8_t { done = 0, failed = 1, usage = 2, some_rejected = 3 };

struct Option {
  // "--name" is an option, which takes no value if it is a bool and may be repeated if it is a vector.
  // "NAME" is a positional argument.
  std::string name;
  // What it holds beforehand is the default.
  std::variant<bool*, std::string*, std::optional<std::string>*, std::vector<std::string>*, std::uint32_t*,
               std::optional<std::uint32_t>*>
      target;
  std::string help;
  std::string value_name;  // For the help, such as "DIR".
  bool required = false;
};

using Options = std::vector<Option>;

class Command {
 public:
  virtual ~Command() = default;
  // Points at members, which are filled in before run().
  virtual Options options() = 0;
  // An error is printed, and the exit status is then Exit::failed.
  virtual Result<Exit> run() = 0;
};

// Prints the message, for a flag whose value makes no sense: `return wrong_usage(...)`.
Exit wrong_usage(const std::string& message);

// Each has a line in main.cpp.
std::unique_ptr<Command> audit_command();
std::unique_ptr<Command> backup_command();
std::unique_ptr<Command> bucket_drop_command();
std::unique_ptr<Command> bucket_list_command();
std::unique_ptr<Command> bucket_reset_command();
std::unique_ptr<Command> bucket_set_command();
std::unique_ptr<Command> bucket_show_command();
std::unique_ptr<Command> company_drop_command();
std::unique_ptr<Command> company_list_command();
std::unique_ptr<Command> company_set_command();
std::unique_ptr<Command> credentials_command();
std::unique_ptr<Command> delete_command();
std::unique_ptr<Command> dev_command();
std::unique_ptr<Command> erase_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> get_command();
std::unique_ptr<Command> import_command();
std::unique_ptr<Command> import_riak_command();
std::unique_ptr<Command> index_command();
std::unique_ptr<Command> ingest_command();
std::unique_ptr<Command> init_command();
std::unique_ptr<Command> keys_command();
std::unique_ptr<Command> latest_command();
std::unique_ptr<Command> mark_command();
std::unique_ptr<Command> marks_command();
std::unique_ptr<Command> profile_drop_command();
std::unique_ptr<Command> profile_list_command();
std::unique_ptr<Command> profile_set_command();
std::unique_ptr<Command> purge_command();
std::unique_ptr<Command> put_command();
std::unique_ptr<Command> query_command();
std::unique_ptr<Command> quota_set_command();
std::unique_ptr<Command> record_delete_command();
std::unique_ptr<Command> record_find_command();
std::unique_ptr<Command> record_get_command();
std::unique_ptr<Command> record_history_command();
std::unique_ptr<Command> record_set_command();
std::unique_ptr<Command> rename_command();
std::unique_ptr<Command> restore_command();
std::unique_ptr<Command> ring_leave_command();
std::unique_ptr<Command> ring_locate_command();
std::unique_ptr<Command> ring_rebalance_command();
std::unique_ptr<Command> ring_recover_command();
std::unique_ptr<Command> ring_remove_command();
std::unique_ptr<Command> ring_replace_command();
std::unique_ptr<Command> ring_status_command();
std::unique_ptr<Command> role_delete_command();
std::unique_ptr<Command> role_list_command();
std::unique_ptr<Command> role_set_command();
std::unique_ptr<Command> series_command();
std::unique_ptr<Command> tags_command();
std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> settings_command();
std::unique_ptr<Command> table_define_command();
std::unique_ptr<Command> table_drop_command();
std::unique_ptr<Command> table_list_command();
std::unique_ptr<Command> table_show_command();
std::unique_ptr<Command> token_create_command();
std::unique_ptr<Command> token_list_command();
std::unique_ptr<Command> token_revoke_command();
std::unique_ptr<Command> type_create_command();
std::unique_ptr<Command> type_list_command();
std::unique_ptr<Command> type_set_command();
std::unique_ptr<Command> type_show_command();
std::unique_ptr<Command> undo_command();
std::unique_ptr<Command> unmark_command();
std::unique_ptr<Command> usage_command();

}  // namespace dendro
