// `company list`, `company set` and `company drop`.
#include "formats/company_options.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "storage/sensor/series_key.h"
#include "tools/cli/client_command.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"
#include "tools/sensors/company_client.h"

namespace dendro {
namespace {

// Of one company, or an array of them.
std::string companies_text(const std::string& reply) {
  Json companies = Json::parse(reply, nullptr, false);
  if (companies.is_object()) companies = Json::array({companies});
  Table table({"company", "timezone", "retention", "kept from", "serial tag", "channel tags"});
  for (const Json& company : companies) {
    const auto text = [&](const char* key, const char* absent) {
      return company.contains(key) && company[key].is_string() ? company[key].get<std::string>() : absent;
    };
    const std::vector<std::string> channel_tags = company_in(company).naming.channel_tags;
    table.add({text("company", ""), text("timezone", ""), text("retention", "off"), text("kept_from", "-"),
               text("serial_tag", "-"), channel_tags.empty() ? "-" : fmt::to_string(fmt::join(channel_tags, " "))});
  }
  return table.text();
}

class ListCompanies final : public ClientCommand {
  Options own_options() override { return {}; }

  Result<Exit> run_with(Client& client) override {
    TRY_ASSIGN(const std::string reply, client.fetch({.target = "/companies"}));
    TRY(print(json() ? reply : companies_text(reply)));
    return Exit::done;
  }
};

class SetCompany final : public ClientCommand {
  Options own_options() override { return operation_.added_to(flags_.options("COMPANY")); }

  Result<Exit> run_with(Client& client) override {
    const Query query = flags_.query();
    if (const Status name = check_sensor_name("company", flags_.company()); !name)
      return wrong_usage(name.error().message);
    if (const auto change = parse_company_change(query, Spelling::flag); !change) {
      return wrong_usage(change.error().message);
    }
    const bool retains = query.find("retention").has_value();
    TRY_ASSIGN(const OperationAnswer answer,
               operation_.run(client, "retention", retains ? "readings would be past the retention" : "",
                              {"PUT", "/companies/" + url_encode(flags_.company()) + query.encoded()}));
    if (const std::uint64_t count = answer.count("erased"); count > 0 && !json())
      remark(fmt::format("{} readings {} past the retention", count_text(count),
                         operation_.options().dry_run ? "would be" : "are"));
    return answer.show(json(), companies_text(answer.json()));
  }

  ParameterFlags flags_{company_parameters()};
  OperationFlags operation_;
};

class DropCompany final : public ClientCommand {
  Options own_options() override {
    return operation_.added_to({{"COMPANY", &name_, "The company, whose readings are all erased", "", true}});
  }

  Result<Exit> run_with(Client& client) override {
    if (const Status name = check_sensor_name("company", name_); !name) return wrong_usage(name.error().message);
    return operation_.drop(client, "/companies/" + url_encode(name_), name_, "readings", json());
  }

  std::string name_;
  OperationFlags operation_;
};

}  // namespace

std::unique_ptr<Command> company_list_command() { return std::make_unique<ListCompanies>(); }

std::unique_ptr<Command> company_set_command() { return std::make_unique<SetCompany>(); }

std::unique_ptr<Command> company_drop_command() { return std::make_unique<DropCompany>(); }

}  // namespace dendro
