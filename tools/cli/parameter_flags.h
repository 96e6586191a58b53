#pragma once

#include <deque>
#include <span>

#include "formats/parameters.h"
#include "formats/url.h"
#include "tools/cli/command.h"

namespace dendro {

// Offers a route's parameters as a command's flags.
class ParameterFlags {
 public:
  explicit ParameterFlags(std::span<const Parameter> parameters);

  // The company, which is required, and then the parameters.
  Options options(const std::string& company_option = "--company");
  Options parameter_options();
  const std::string& company() const { return company_; }
  // What was given.
  Query query() const;
  // "/sensors/{company}/" and then `route`.
  Result<std::string> path(std::string_view route) const;

 private:
  struct Flag {
    Parameter parameter;
    std::vector<std::string> texts;
    std::optional<std::string> text;
    bool set = false;
  };

  std::string company_;
  std::deque<Flag> flags_;
};

// Nanoseconds since 1970.
std::int64_t wall_clock();

}  // namespace dendro
