// `undo` and `purge`.
#include "formats/admin/operation_json.h"
#include "tools/cli/client_command.h"
#include "tools/cli/operation_flags.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

class UndoOrPurge final : public ClientCommand {
 public:
  explicit UndoOrPurge(bool purges) : purges_(purges) {}

 private:
  Options own_options() override {
    return operation_.added_to(
        {{"ID", &id_, "The operation, as it printed it or as `dendro audit` lists it", "", true}}, false);
  }

  Result<Exit> run_with(Client& /*client*/) override {
    if (const auto id = parse_operation_id(id_); !id) return wrong_usage(id.error().message);
    TRY_ASSIGN(Client client, make_patient_client());
    return purges_ ? purge(client) : undo(client);
  }

  Result<Exit> undo(Client& client) const {
    TRY_ASSIGN(const OperationAnswer answer,
               operation_.run_on_operation(client, fmt::format("/operations/{}/undo", id_),
                                           "values that it stored would be taken out", false));
    Table counts({"put back", "taken out", "left alone"});
    counts.add(
        {count_text(answer.count("restored")), count_text(answer.count("erased")), count_text(answer.count("left"))});
    if (answer.count("left") > 0 && !json())
      remark("What has been changed or stored by another write since is left alone");
    if (operation_.options().dry_run && !json()) remark("This was a dry run: nothing was changed");
    return answer.show(json(), counts.text());
  }

  Result<Exit> purge(Client& client) const {
    TRY_ASSIGN(const OperationAnswer answer,
               operation_.run_on_operation(client, fmt::format("/operations/{}/purge", id_),
                                           "values that it keeps would be destroyed", true));
    return answer.show(json(),
                       fmt::format("{} values {} destroyed\n", count_text(answer.count("erased")), operation_.were()));
  }

  bool purges_;
  std::string id_;
  OperationFlags operation_;
};

}  // namespace

std::unique_ptr<Command> undo_command() { return std::make_unique<UndoOrPurge>(false); }

std::unique_ptr<Command> purge_command() { return std::make_unique<UndoOrPurge>(true); }

}  // namespace dendro
