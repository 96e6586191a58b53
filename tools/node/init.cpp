#include "base/limits.h"
#include "ring/document/document.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/node/founding.h"

namespace dendro {
namespace {

class Init final : public Command {
  Options options() override {
    return {{"--data", &data_, "The first node's folder, which must be empty or new", "DIR", true},
            {"--partitions", &partitions_, "How many partitions the ring has: a power of two from 8 to 4096", "Q"}};
  }

  Result<Exit> run() override {
    if (const Status valid = check_partition_count(partitions_); !valid) return wrong_usage(valid.error().message);
    TRY(found_cluster({{.folder = data_}}, partitions_));
    TRY(print(
        fmt::format("Founded a cluster with {} partitions. Start its first node with:\n  dendro serve --data {}\n",
                    partitions_, data_)));
    return Exit::done;
  }

  std::string data_;
  std::uint32_t partitions_ = limits::partitions_default;
};

}  // namespace

std::unique_ptr<Command> init_command() { return std::make_unique<Init>(); }

}  // namespace dendro
