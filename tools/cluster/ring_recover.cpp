#include "coordinator/node.h"
#include "storage/engine/leveldb_engine.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

class Recover final : public Command {
  Options options() override {
    return {{"--data", &data_, "The folder of one surviving node, which must be stopped", "DIR", true},
            {"LOST", &lost_, "The HOST:PORT of each node that is gone for good", "", true}};
  }

  Result<Exit> run() override {
    TRY_ASSIGN(const auto engine, open_leveldb(data_, false));
    TRY(give_up_on_majority(*engine, lost_));
    TRY(
        print("The lost nodes are given up, and must never run again. Writes that only they held are lost.\n"
              "Start this node and any other survivors, join new nodes, and run `dendro ring rebalance`.\n"));
    return Exit::done;
  }

  std::string data_;
  std::vector<std::string> lost_;
};

}  // namespace

std::unique_ptr<Command> ring_recover_command() { return std::make_unique<Recover>(); }

}  // namespace dendro
