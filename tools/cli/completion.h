#pragma once

#include "tools/cli/command.h"

namespace dendro {

struct CommandSynopsis {
  std::string group;  // Empty for a command of one word.
  std::string name;
  std::string summary;
  Options options;  // Only the types of their targets may be used.
};

// `dendro completion SHELL`. It calls `synopses` only when it runs.
std::unique_ptr<Command> completion_command(std::vector<CommandSynopsis> (*synopses)());

}  // namespace dendro
