// `audit` and `settings`.
#include "formats/admin/operation_json.h"
#include "tools/cli/client_command.h"
#include "tools/cli/json_table.h"
#include "tools/cli/parameter_flags.h"

namespace dendro {
namespace {

class ListAudit final : public ClientCommand {
  Options own_options() override { return flags_.parameter_options(); }

  Result<Exit> run_with(Client& client) override {
    const Query query = flags_.query();
    if (const auto request = parse_audit_request(query, Spelling::flag, wall_clock()); !request)
      return wrong_usage(request.error().message);
    TRY_ASSIGN(const std::string reply, client.fetch({.target = "/audit" + query.encoded()}));
    return print_objects(reply, json(), {"id", "time", "token", "action", "target", "count", "undo_until", "detail"});
  }

  ParameterFlags flags_{audit_parameters()};
};

class ClusterSettings final : public ClientCommand {
  Options own_options() override { return flags_.parameter_options(); }

  Result<Exit> run_with(Client& client) override {
    const Query query = flags_.query();
    const auto undo_for = parse_undo_for(query, Spelling::flag);
    if (!undo_for) return wrong_usage(undo_for.error().message);
    TRY_ASSIGN(const std::string reply,
               client.fetch({undo_for->has_value() ? "PUT" : "GET", "/settings" + query.encoded()}));
    return print_objects(reply, json(), {"undo_for"});
  }

  ParameterFlags flags_{settings_parameters()};
};

}  // namespace

std::unique_ptr<Command> audit_command() { return std::make_unique<ListAudit>(); }

std::unique_ptr<Command> settings_command() { return std::make_unique<ClusterSettings>(); }

}  // namespace dendro
