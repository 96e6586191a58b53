// `ring leave`, `ring remove` and `ring replace`.
#include "formats/url.h"
#include "tools/cli/client_command.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

class Stage final : public ClientCommand {
 public:
  explicit Stage(std::string verb) : verb_(std::move(verb)) {}

 private:
  Options own_options() override {
    if (verb_ != "replace") return {{"NODE", &node_, "The node's HOST:PORT", "", true}};
    return {{"OLD", &node_, "The HOST:PORT of the node to replace, running or dead", "", true},
            {"NEW", &replacement_, "The HOST:PORT of a node that has joined and is still staged", "", true}};
  }

  Result<Exit> run_with(Client& client) override {
    Query query;
    query.add("node", node_);
    if (verb_ == "replace") query.add("with", replacement_);
    for (const auto& [name, address] : query.parameters()) {
      if (const auto valid = Endpoint::parse(address); !valid) return wrong_usage(valid.error().message);
    }
    TRY_ASSIGN(const std::string status,
               client.fetch({.method = "POST", .target = "/ring/" + verb_ + query.encoded()}));
    TRY(print(json() ? status : "The change is staged: `dendro ring rebalance` applies it.\n"));
    return Exit::done;
  }

  std::string verb_;
  std::string node_;
  std::string replacement_;
};

}  // namespace

std::unique_ptr<Command> ring_leave_command() { return std::make_unique<Stage>("leave"); }
std::unique_ptr<Command> ring_remove_command() { return std::make_unique<Stage>("remove"); }
std::unique_ptr<Command> ring_replace_command() { return std::make_unique<Stage>("replace"); }

}  // namespace dendro
