#include "formats/admin/usage_json.h"
#include "tools/cli/client_command.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

Result<Exit> show_usage(const std::string& reply, bool as_json) {
  TRY_ASSIGN(const std::vector<UsageReport> reports, parse_usage_reports(reply));
  Table table({"KIND", "NAME", "SIZE", "SERIES", "READINGS", "KEYS", "RECORDS", "UNDO", "QUOTA"});
  std::string warnings;
  for (const auto& [owner, bytes, items, readings, quota, state, undo_bytes] : reports) {
    const Realm realm = Resource::bucket(owner.type, owner.name).realm;
    const auto count_for = [realm](Realm wanted, std::uint64_t count) {
      return realm == wanted ? count_text(count) : "-";
    };
    std::vector<std::string> limits;
    if (quota.bytes != 0) limits.push_back(bytes_text(quota.bytes));
    if (quota.items != 0) limits.push_back(fmt::format("{}: {}", items_of(owner), count_text(quota.items)));
    const bool typed = realm == Realm::bucket && owner.type != default_type;
    table.add({std::string(name_of(realm)), typed ? owner.type + '/' + owner.name : owner.name, bytes_text(bytes),
               count_for(Realm::company, items), count_for(Realm::company, readings), count_for(Realm::bucket, items),
               count_for(Realm::table, items), bytes_text(undo_bytes),
               limits.empty() ? "-" : fmt::format("{}", fmt::join(limits, ", "))});
    if (state != QuotaState::within) warnings += fmt::format("The {} {}.\n", describe_owner(owner), describe(state));
  }
  TRY(print(as_json ? reply : table.text() + warnings));
  return Exit::done;
}

class ShowUsage final : public ClientCommand {
  Options own_options() override { return flags_.parameter_options(); }

  Result<Exit> run_with(Client& client) override {
    const Query query = flags_.query();
    if (const auto owner = parse_usage_owner(query, Spelling::flag); !owner) return wrong_usage(owner.error().message);
    TRY_ASSIGN(const std::string reply, client.fetch({.target = "/usage" + query.encoded()}));
    return show_usage(reply, json());
  }

  ParameterFlags flags_{usage_parameters()};
};

class SetQuota final : public ClientCommand {
  Options own_options() override { return flags_.parameter_options(); }

  Result<Exit> run_with(Client& client) override {
    const Query query = flags_.query();
    if (const auto change = parse_quota_change(query, Spelling::flag); !change)
      return wrong_usage(change.error().message);
    TRY_ASSIGN(const std::string reply, client.fetch({"PUT", "/quotas" + query.encoded()}));
    return show_usage(reply, json());
  }

  ParameterFlags flags_{quota_parameters()};
};

}  // namespace

std::unique_ptr<Command> usage_command() { return std::make_unique<ShowUsage>(); }

std::unique_ptr<Command> quota_set_command() { return std::make_unique<SetQuota>(); }

}  // namespace dendro
