// `type list`, `create`, `show` and `set`; `bucket show`, `set`, `reset` and `drop`.
#include "base/text.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "ring/key.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/terminal.h"
#include "tools/objects/bucket_command.h"

namespace dendro {
namespace {

enum class Action : std::uint8_t { show, create, set, reset, drop };

class PropertiesCommand final : public ClientCommand {
 public:
  PropertiesCommand(bool of_type, Action action) : of_type_(of_type), action_(action) {}

 private:
  Options own_options() override {
    Options all{of_type_ ? Option{"TYPE", &type_, "The bucket type", "", true}
                         : Option{"BUCKET", &bucket_, "The bucket", "", true}};
    if (action_ == Action::create || action_ == Action::set) {
      all.push_back({"PROPERTY", &settings_, "NAME=VALUE, such as n_val=5, ttl=1h or datatype=set; null unsets one", "",
                     action_ == Action::set});
    }
    if (!of_type_) all.push_back(type_option(type_));
    return action_ == Action::drop ? operation_.added_to(std::move(all)) : all;
  }

  Result<Exit> run_with(Client& client) override {
    if (const Status named = check_bucket(type_, of_type_ ? "any" : bucket_); !named)
      return wrong_usage(named.error().message);
    Json changes = Json::object();
    for (const std::string& setting : settings_) {
      const std::size_t equals = setting.find('=');
      if (equals == std::string::npos)
        return wrong_usage("a property is given as NAME=VALUE, not " + in_quotes(setting));
      const std::string text = setting.substr(equals + 1);
      auto value = parse_json(text);
      changes[setting.substr(0, equals)] = value ? std::move(*value) : Json(text);
    }
    if (action_ == Action::drop) return drop();
    const std::string target = (of_type_ ? "/types/" + url_encode(type_) : bucket_path(type_, bucket_)) + "/props";
    if (action_ == Action::reset) TRY(client.fetch({"DELETE", target}));
    if (action_ == Action::create || action_ == Action::set) {
      // The route would create a misspelt type, or change one that was taken to be new.
      TRY_ASSIGN(const Reply before, client.send({.target = target}));
      if (action_ == Action::create && before.succeeded()) {
        return error(Errc::conflict, "the bucket type {} exists already; `dendro type set` changes it",
                     in_quotes(type_));
      }
      if (!before.succeeded() && (action_ == Action::set || before.status != 404)) return before.failure();
      const std::string body = json_line({{"props", changes}});
      TRY(client.fetch({"PUT", target, {{"Content-Type", "application/json"}}, body}));
    }
    return show(client, target);
  }

  Result<Exit> show(Client& client, const std::string& target) const {
    TRY_ASSIGN(const std::string body, client.fetch({.target = target}));
    TRY_ASSIGN(Json reply, parse_json(body));
    const Json properties = reply.is_object() ? reply["props"] : Json();
    Table table({"property", "value"});
    for (const auto& property : properties.items()) {
      table.add({property.key(),
                 property.value().is_string() ? property.value().get<std::string>() : property.value().dump()});
    }
    TRY(print(json() ? json_line(properties) : table.text()));
    return Exit::done;
  }

  Result<Exit> drop() const {
    TRY_ASSIGN(Client client, make_patient_client());
    return operation_.drop(client, bucket_path(type_, bucket_), bucket_, "keys", json());
  }

  bool of_type_;
  Action action_;
  std::string type_{default_type};
  std::string bucket_;
  std::vector<std::string> settings_;
  OperationFlags operation_;
};

class ListTypes final : public ClientCommand {
  Options own_options() override { return {}; }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string body, client.fetch({.target = "/types"}));
    TRY_ASSIGN(const Json reply, parse_json(body));
    const Json types = reply.contains("types") ? reply["types"] : Json::array();
    std::string lines;
    for (const Json& type : types) lines += printable(type.get<std::string>()) + "\n";
    TRY(print(json() ? json_line(types) : lines));
    return Exit::done;
  }
};

}  // namespace

std::unique_ptr<Command> type_list_command() { return std::make_unique<ListTypes>(); }
std::unique_ptr<Command> type_create_command() { return std::make_unique<PropertiesCommand>(true, Action::create); }
std::unique_ptr<Command> type_show_command() { return std::make_unique<PropertiesCommand>(true, Action::show); }
std::unique_ptr<Command> type_set_command() { return std::make_unique<PropertiesCommand>(true, Action::set); }
std::unique_ptr<Command> bucket_show_command() { return std::make_unique<PropertiesCommand>(false, Action::show); }
std::unique_ptr<Command> bucket_set_command() { return std::make_unique<PropertiesCommand>(false, Action::set); }
std::unique_ptr<Command> bucket_reset_command() { return std::make_unique<PropertiesCommand>(false, Action::reset); }
std::unique_ptr<Command> bucket_drop_command() { return std::make_unique<PropertiesCommand>(false, Action::drop); }

}  // namespace dendro
