// `table define`, `table list`, `table show` and `table drop`.
#include "formats/text/json.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/terminal.h"
#include "tools/tables/table_command.h"

namespace dendro {
namespace {

Result<Exit> show_definition(const std::string& reply, bool as_json) {
  const auto definition = nlohmann::ordered_json::parse(reply, nullptr, false);
  if (as_json || !definition.contains("fields")) return print_reply(reply);
  Table table({"field", "type", "rules"});
  std::string settings;
  for (const auto& [name, rules] : definition["fields"].items()) {
    std::string text;
    for (const auto& [rule, value] : rules.items()) {
      if (rule != "type")
        text += (text.empty() ? "" : " ") + (value == true ? rule : fmt::format("{}={}", rule, value.dump()));
    }
    table.add({name, rules.value("type", ""), text});
  }
  for (const auto& [name, value] : definition.items()) {
    if (name != "fields")
      settings += fmt::format("{}: {}\n", name, printable(value.is_string() ? value.get<std::string>() : value.dump()));
  }
  return print_reply(settings + '\n' + table.text());
}

class DefineTable final : public TableCommand {
  Options table_options() override {
    return {{"DEFINITION", &definition_, "JSON, a file that holds it, or - for standard input", "", true},
            {"--drop-fields", &drop_fields_, "Drop the fields that the definition leaves out, with their values"}};
  }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string body, json_argument(definition_));
    TRY_ASSIGN(const std::string reply,
               client.fetch({"PUT", path(drop_fields_ ? "?drop_fields=true" : ""), json_headers(), body}));
    return show_definition(reply, json());
  }

  std::string definition_;
  bool drop_fields_ = false;
};

class ListTables final : public ClientCommand {
  Options own_options() override { return {}; }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string reply, client.fetch({.target = "/tables"}));
    Json parsed = Json::parse(reply, nullptr, false);
    if (json() || !parsed.is_object()) return print_reply(reply);
    Table table({"table"});
    for (const Json& name : parsed["tables"]) table.add({name.is_string() ? name.get<std::string>() : ""});
    return print_reply(table.text());
  }
};

class ShowTable final : public TableCommand {
  Options table_options() override { return {}; }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string reply, client.fetch({.target = path()}));
    return show_definition(reply, json());
  }
};

class DropTable final : public TableCommand {
  Options table_options() override { return operation_.added_to({}); }

  Result<Exit> run_with(Client& /*client*/) override {
    TRY_ASSIGN(Client client, make_patient_client());
    return operation_.drop(client, path(), table(), "records", json());
  }

  OperationFlags operation_;
};

}  // namespace

std::unique_ptr<Command> table_define_command() { return std::make_unique<DefineTable>(); }
std::unique_ptr<Command> table_drop_command() { return std::make_unique<DropTable>(); }
std::unique_ptr<Command> table_list_command() { return std::make_unique<ListTables>(); }
std::unique_ptr<Command> table_show_command() { return std::make_unique<ShowTable>(); }

}  // namespace dendro
