// Flags that come from the environment or from a file.
#pragma once

#include <map>

#include "tools/cli/command.h"

namespace dendro {

struct Setting {
  std::vector<std::string> values;  // "true" or "false" for a flag that takes no value.
  std::string place;                // Where it was set, for messages.
};

// By flag. "--secret-file" is DENDRO_SECRET_FILE, which beats the line "secret-file = ..." of `file`. The file may be
// left empty, and is then $DENDRO_CONFIG, if that is set.
Result<std::map<std::string, Setting>> read_settings(const Options& options, std::string file);

// Empty if it is not set.
std::string environment(const std::string& name);

}  // namespace dendro
