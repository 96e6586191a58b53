#include "tools/objects/object_command.h"

namespace dendro {
namespace {

class Delete final : public ObjectCommand {
 public:
  Delete() : ObjectCommand({"r", "pr", "w", "dw", "pw"}) {}

 private:
  Options object_options() override { return {context_option()}; }

  Result<Exit> run_on(Client& client, ClientRequest request) override {
    request.method = "DELETE";
    request.repeatable = false;  // A second attempt would find nothing, and report that.
    TRY_ASSIGN(const Reply reply, send(client, request));
    if (!reply.succeeded()) return failure_of(reply);
    return confirm("deleted");
  }
};

}  // namespace

std::unique_ptr<Command> delete_command() { return std::make_unique<Delete>(); }

}  // namespace dendro
