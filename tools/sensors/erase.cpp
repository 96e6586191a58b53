#include "formats/output/query_options.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "tools/cli/client_command.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

class EraseCommand final : public ClientCommand {
  Options own_options() override { return operation_.added_to(flags_.options()); }

  Result<Exit> run_with(Client& /*client*/) override {
    const Query query = flags_.query();
    const auto path = flags_.path("readings");
    if (!path) return wrong_usage(path.error().message);
    const auto options = parse_erase_options(query, Spelling::flag, wall_clock());
    if (!options) return wrong_usage(options.error().message);
    TRY_ASSIGN(Client client, make_patient_client());
    TRY_ASSIGN(const OperationAnswer erased,
               operation_.run(client, "erase", "readings would be erased", {"DELETE", *path + query.encoded()}));
    const Json answer = Json::parse(erased.json(), nullptr, false);
    if (!answer.is_object() || !answer.contains("series")) return error(Errc::corrupt, "the answer is not Dendro's");
    Table table({"serial", "channel", "readings"});
    for (const Json& series : answer["series"]) {
      table.add({series.value("serial", ""), series.value("channel", ""), count_text(series.value("count", 0ULL))});
    }
    return erased.show(
        json(), fmt::format("{}{} readings from {} to {} {} erased\n", answer["series"].empty() ? "" : table.text(),
                            count_text(answer.value("erased", 0ULL)), answer.value("from", ""), answer.value("to", ""),
                            operation_.were()));
  }

  ParameterFlags flags_{selection_parameters()};
  OperationFlags operation_;
};

}  // namespace

std::unique_ptr<Command> erase_command() { return std::make_unique<EraseCommand>(); }

}  // namespace dendro
