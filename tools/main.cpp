#include <sys/stat.h>
#include <CLI/CLI.hpp>

#include <string>
#include <vector>

#include "base/version.h"
#include "tools/cli/command.h"
#include "tools/cli/completion.h"
#include "tools/cli/settings.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

struct CommandEntry {
  std::string group;  // Empty for a command of one word.
  std::string name;
  std::string summary;
  std::unique_ptr<Command> (*make)();
};

std::vector<CommandSynopsis> synopses();

std::vector<CommandEntry> entries() {
  return {
      {"", "init", "Found a cluster in an empty folder", init_command},
      {"", "serve", "Run a node", serve_command},
      {"", "dev", "Run a local cluster on consecutive ports", dev_command},
      {"", "credentials", "Make the secret and the certificates for nodes on a network", credentials_command},
      {"ring", "status", "Show the nodes and their shares", ring_status_command},
      {"ring", "rebalance", "Apply the staged changes, and wait until the data has moved", ring_rebalance_command},
      {"ring", "locate", "Show which nodes hold a key", ring_locate_command},
      {"ring", "leave", "Stage a running node to hand its data over and stop", ring_leave_command},
      {"ring", "remove", "Stage the removal of a node that is dead for good, or sick", ring_remove_command},
      {"ring", "replace", "Stage a new node to take the place of another", ring_replace_command},
      {"ring", "recover", "On a stopped node: give up on a majority that is lost for good", ring_recover_command},
      {"", "backup", "Write a backup of the running cluster, or inspect one", backup_command},
      {"", "restore", "Check a backup, and write what it holds into the cluster", restore_command},
      {"", "get", "Print a key's value", get_command},
      {"", "put", "Store a value under a key", put_command},
      {"", "delete", "Delete a key", delete_command},
      {"", "keys", "List a bucket's keys", keys_command},
      {"", "index", "Find keys by a secondary index", index_command},
      {"bucket", "list", "List the buckets that hold keys", bucket_list_command},
      {"bucket", "show", "Show a bucket's properties", bucket_show_command},
      {"bucket", "set", "Change a bucket's properties", bucket_set_command},
      {"bucket", "reset", "Give a bucket the properties of its type", bucket_reset_command},
      {"bucket", "drop", "Delete all keys of a bucket", bucket_drop_command},
      {"type", "list", "List the bucket types", type_list_command},
      {"type", "create", "Create a bucket type", type_create_command},
      {"type", "show", "Show a bucket type's properties", type_show_command},
      {"type", "set", "Change a bucket type's properties", type_set_command},
      {"", "import-riak", "Copy buckets from a server that speaks Riak's HTTP protocol", import_riak_command},
      {"", "ingest", "Store the readings in loggers' files, or in folders of them", ingest_command},
      {"", "query", "Print readings, raw or reduced", query_command},
      {"", "series", "List a company's series", series_command},
      {"", "tags", "List the tags of a company's series", tags_command},
      {"", "latest", "Print the newest reading of each series", latest_command},
      {"", "erase", "Erase a span of some series", erase_command},
      {"", "mark", "Mark a span of some series, perhaps as invalid", mark_command},
      {"", "marks", "List a company's marks", marks_command},
      {"", "unmark", "Remove a mark", unmark_command},
      {"", "rename", "Rename a serial or a channel", rename_command},
      {"profile", "list", "List a company's profiles for kinds of file", profile_list_command},
      {"profile", "set", "Save the answers for a kind of file", profile_set_command},
      {"profile", "drop", "Drop a profile", profile_drop_command},
      {"company", "list", "List the companies and their settings", company_list_command},
      {"company", "set", "Set a company's time zone, retention or serial tag", company_set_command},
      {"company", "drop", "Drop a company with all its readings", company_drop_command},
      {"table", "define", "Define a table, or change its definition", table_define_command},
      {"table", "list", "List the tables", table_list_command},
      {"table", "show", "Show a table's definition", table_show_command},
      {"table", "drop", "Drop a table with all its records", table_drop_command},
      {"record", "get", "Print a record", record_get_command},
      {"record", "set", "Create a record, or change some of its fields", record_set_command},
      {"record", "delete", "Delete a record", record_delete_command},
      {"record", "find", "Print, change or delete the records that match a query", record_find_command},
      {"record", "history", "Print a record's versions, the latest first", record_history_command},
      {"", "import", "Store the records in a file", import_command},
      {"", "export", "Print a table's records, or those that have changed", export_command},
      {"", "undo", "Take back an operation", undo_command},
      {"", "purge", "Destroy what an operation has kept for its undo", purge_command},
      {"", "audit", "List who changed what, the newest first", audit_command},
      {"", "settings", "Show or set for how long operations can be undone", settings_command},
      {"", "usage", "Show what companies, tables and buckets hold, and their quotas", usage_command},
      {"quota", "set", "Limit what a company, a table or a bucket may hold", quota_set_command},
      {"token", "create", "Create a token, and print it", token_create_command},
      {"token", "list", "List the tokens and their rights", token_list_command},
      {"token", "revoke", "Revoke a token", token_revoke_command},
      {"role", "set", "Give a name to some rights, for tokens to share", role_set_command},
      {"role", "list", "List the roles", role_list_command},
      {"role", "delete", "Delete a role", role_delete_command},
      {"", "completion", "Print a shell's completion script", [] { return completion_command(synopses); }},
  };
}

std::vector<CommandSynopsis> synopses() {
  std::vector<CommandSynopsis> all;
  for (const CommandEntry& entry : entries())
    all.push_back({entry.group, entry.name, entry.summary, entry.make()->options()});
  return all;
}

struct Declare {
  CLI::App& app;
  const Option& option;

  CLI::Option* operator()(bool* flag) const { return app.add_flag(option.name, *flag, option.help); }
  template <class T>
  CLI::Option* operator()(T* value) const {
    return app.add_option(option.name, *value, option.help)->capture_default_str();
  }
  template <class T>
  CLI::Option* operator()(std::optional<T>* value) const {
    return app.add_option_function<T>(
        option.name, [value](const T& given) { *value = given; }, option.help);
  }
  // Each "--name" takes one value, so that it cannot swallow the positional arguments after it.
  CLI::Option* operator()(std::vector<std::string>* values) const {
    return app.add_option(option.name, *values, option.help)->allow_extra_args(!option.name.starts_with('-'));
  }
};

// A command with --config takes what its command line leaves out from the environment and from that file.
bool takes_settings(const Options& options) { return std::ranges::count(options, "--config", &Option::name) > 0; }

Status apply_settings(CLI::App& parser, const Options& options) {
  TRY_ASSIGN(const auto settings, read_settings(options, parser.get_option("--config")->as<std::string>()));
  for (const Option& option : options) {
    CLI::Option& flag = *parser.get_option(option.name);
    if (std::ranges::count(flag.results(), "") > 0) return error(Errc::invalid, "{} is empty", option.name);
    if (flag.count() > 0) continue;
    if (const auto setting = settings.find(option.name); setting != settings.end()) {
      flag.add_result(setting->second.values)->run_callback();
    } else if (option.required) {
      return error(Errc::invalid, "{} is required", option.name);
    }
  }
  return ok;
}

int run(int argc, char** argv) {
  umask(077);  // Whatever a command writes holds somebody's data.
  CLI::App app("Dendro: a replicated key-value store for objects and sensor data", "dendro");
  app.set_version_flag("--version", fmt::format("dendro {}", program_version()));
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& failure) {
    return fmt::format("dendro: {}\nRun with --help for more.\n", failure.what());
  });

  std::map<std::string, CLI::App*> groups{{"", &app}};
  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
  for (const CommandEntry& entry : entries()) {
    CLI::App*& group = groups[entry.group];
    if (group == nullptr)
      group = app.add_subcommand(
          entry.group, fmt::format("Inspect and change {}", entry.group == "ring" ? "the ring" : "a " + entry.group));
    const auto& [parser, command] =
        commands.emplace_back(group->add_subcommand(entry.name, entry.summary), entry.make());
    const Options options = command->options();
    for (const Option& option : options) {
      std::visit(Declare{*parser, option}, option.target)
          ->type_name(option.value_name)
          ->required(option.required && !takes_settings(options));
    }
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& failure) {
    return static_cast<int>(app.exit(failure) == 0 ? Exit::done : Exit::usage);
  }
  for (const auto& [parser, command] : commands) {
    if (!parser->parsed()) continue;
    if (const Options options = command->options(); takes_settings(options)) {
      const Status applied = apply_settings(*parser, options);
      if (!applied) return static_cast<int>(wrong_usage(applied.error().message));
    }
    const Result<Exit> outcome = command->run();
    if (!outcome) remark("dendro: " + outcome.error().message);
    return static_cast<int>(outcome ? *outcome : Exit::failed);
  }
  remark(app.help());
  return static_cast<int>(Exit::usage);
}

}  // namespace

Exit wrong_usage(const std::string& message) {
  remark("dendro: " + message);
  return Exit::usage;
}

}  // namespace dendro

int main(int argc, char** argv) { return dendro::run(argc, argv); }
