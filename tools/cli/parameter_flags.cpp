#include "tools/cli/parameter_flags.h"

#include <chrono>

#include "formats/url.h"
#include "storage/sensor/series_key.h"

namespace dendro {

ParameterFlags::ParameterFlags(std::span<const Parameter> parameters) {
  for (const Parameter& parameter : parameters) flags_.push_back({parameter});
}

Options ParameterFlags::options(const std::string& company_option) {
  Options options = parameter_options();
  options.insert(options.begin(), {company_option, &company_, "Whose sensors these are", "COMPANY", true});
  return options;
}

Options ParameterFlags::parameter_options() {
  Options options;
  for (Flag& flag : flags_) {
    const Parameter& parameter = flag.parameter;
    Option option{spell(Spelling::flag, parameter.name), &flag.text, std::string(parameter.help),
                  std::string(parameter.value_name)};
    if (parameter.kind == Parameter::Kind::repeated) option.target = &flag.texts;
    if (parameter.kind == Parameter::Kind::boolean) option.target = &flag.set;
    options.push_back(std::move(option));
  }
  return options;
}

Query ParameterFlags::query() const {
  Query query;
  for (const Flag& flag : flags_) {
    for (const std::string& text : flag.texts) query.add(flag.parameter.name, text);
    if (flag.text) query.add(flag.parameter.name, *flag.text);
    if (flag.set) query.add(flag.parameter.name, "true");
  }
  return query;
}

Result<std::string> ParameterFlags::path(std::string_view route) const {
  TRY(check_sensor_name("company", company_));
  return fmt::format("/sensors/{}/{}", url_encode(company_), route);
}

std::int64_t wall_clock() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace dendro
