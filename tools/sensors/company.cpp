// `company list`, `company set` and `company drop`.
#include "formats/company_options.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "storage/sensor/series_key.h"
#include "tools/cli/client_command.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

// Of one company, or an array of them.
Result<Exit> show_companies(const std::string& reply, bool as_json) {
  Json companies = Json::parse(reply, nullptr, false);
  if (companies.is_object()) companies = Json::array({companies});
  Table table({"company", "timezone", "retention", "kept from"});
  for (const Json& company : companies) {
    const auto text = [&](const char* key, const char* absent) {
      return company.contains(key) && company[key].is_string() ? company[key].get<std::string>() : absent;
    };
    table.add({text("company", ""), text("timezone", ""), text("retention", "off"), text("kept_from", "-")});
  }
  TRY(print(as_json ? reply : table.text()));
  return Exit::done;
}

class ListCompanies final : public ClientCommand {
  Options own_options() override { return {}; }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string reply, client.fetch({.target = "/companies"}));
    return show_companies(reply, json());
  }
};

class SetCompany final : public ClientCommand {
  Options own_options() override { return flags_.options("COMPANY"); }

  Result<Exit> run_with(Client& client) override {
    const Query query = flags_.query();
    if (const Status name = check_sensor_name("company", flags_.company()); !name)
      return wrong_usage(name.error().message);
    if (const auto change = parse_company_change(query, Spelling::flag); !change) {
      return wrong_usage(change.error().message);
    }
    TRY_ASSIGN(const std::string reply,
               client.fetch({"PUT", "/companies/" + url_encode(flags_.company()) + query.encoded()}));
    return show_companies(reply, json());
  }

  ParameterFlags flags_{company_parameters()};
};

class DropCompany final : public ClientCommand {
  Options own_options() override {
    return {{"COMPANY", &name_, "The company, whose readings are all erased", "", true}};
  }

  Result<Exit> run_with(Client& client) override {
    if (const Status name = check_sensor_name("company", name_); !name) return wrong_usage(name.error().message);
    TRY(client.fetch({"DELETE", "/companies/" + url_encode(name_)}));
    TRY(print(json() ? json_line({{"dropped", name_}}) : fmt::format("Dropped {}\n", printable(name_))));
    return Exit::done;
  }

  std::string name_;
};

}  // namespace

std::unique_ptr<Command> company_list_command() { return std::make_unique<ListCompanies>(); }

std::unique_ptr<Command> company_set_command() { return std::make_unique<SetCompany>(); }

std::unique_ptr<Command> company_drop_command() { return std::make_unique<DropCompany>(); }

}  // namespace dendro
