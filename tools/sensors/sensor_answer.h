#pragma once

#include "formats/output/query_options.h"
#include "formats/url.h"
#include "tools/cli/client_command.h"
#include "tools/cli/parameter_flags.h"

namespace dendro {

// A command that prints what a sensor route answers: as a table on a terminal, else as CSV, unless a format is given.
class SensorAnswerCommand : public ClientCommand {
 protected:
  SensorAnswerCommand(std::string_view route, std::span<const Parameter> parameters)
      : route_(route), flags_(parameters) {}
  // Parses as the route will, so that a wrong flag is named as one.
  virtual Result<QueryOptions> parse(const Query& query) const = 0;

 private:
  Options own_options() final { return flags_.options(); }
  Result<Exit> run_with(Client& client) final;

  std::string_view route_;
  ParameterFlags flags_;
};

}  // namespace dendro
