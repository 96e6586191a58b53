#include "formats/output/query_options.h"
#include "formats/text/json.h"
#include "formats/url.h"
#include "tools/cli/client_command.h"
#include "tools/cli/parameter_flags.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

class EraseCommand final : public ClientCommand {
  Options own_options() override { return flags_.options(); }

  Result<Exit> run_with(Client& client) override {
    const Query query = flags_.query();
    const auto path = flags_.path("readings");
    if (!path) return wrong_usage(path.error().message);
    const auto options = parse_erase_options(query, Spelling::flag, wall_clock());
    if (!options) return wrong_usage(options.error().message);
    TRY_ASSIGN(const std::string body, client.fetch({"DELETE", *path + query.encoded()}));
    if (json()) {
      TRY(print(body));
      return Exit::done;
    }
    const Json answer = Json::parse(body, nullptr, false);
    if (!answer.is_object() || !answer.contains("series")) return error(Errc::corrupt, "the answer is not Dendro's");
    Table table({"serial", "channel", "readings"});
    for (const Json& series : answer["series"]) {
      table.add({series.value("serial", ""), series.value("channel", ""), count_text(series.value("count", 0ULL))});
    }
    TRY(print(fmt::format("{}{} readings from {} to {} {} erased\n", answer["series"].empty() ? "" : table.text(),
                          count_text(answer.value("erased", 0ULL)), answer.value("from", ""), answer.value("to", ""),
                          options->dry_run ? "would be" : "were")));
    return Exit::done;
  }

  ParameterFlags flags_{erase_parameters()};
};

}  // namespace

std::unique_ptr<Command> erase_command() { return std::make_unique<EraseCommand>(); }

}  // namespace dendro
