#include "formats/tables/export_options.h"
#include "formats/url.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"
#include "tools/tables/table_command.h"

namespace dendro {
namespace {

class ExportCommand final : public TableCommand {
  Options table_options() override { return flags_.parameter_options(); }

  Result<Exit> run_with(Client& /*client*/) override {
    Query query = flags_.query();
    if (json() && !query.find("format")) query.add("format", "jsonl");
    if (const auto options = parse_export_options(query, Spelling::flag, wall_clock()); !options)
      return wrong_usage(options.error().message);
    TRY_ASSIGN(Client client, make_patient_client());
    TRY_ASSIGN(const Reply reply, client.send({.target = path("/export") + query.encoded()}, print));
    if (!reply.succeeded()) return reply.failure();
    remark(fmt::format("For the changes after these: --since {}",
                       printable(reply.headers.find(next_since_header).value_or(""))));
    return Exit::done;
  }

  ParameterFlags flags_{export_parameters()};
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace dendro
