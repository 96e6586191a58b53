#include "tools/cli/settings.h"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "base/text.h"
#include "net/message/headers.h"
#include "tools/cli/text_file.h"

namespace dendro {
namespace {

using Settings = std::map<std::string, Setting>;

bool repeats(const Option& option) { return std::holds_alternative<std::vector<std::string>*>(option.target); }

Status add_value(Setting& setting, const Option& option, std::string_view value) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return equals_ignoring_case(word, value); });
  };
  const auto refuse = [&](std::string_view wanted) {
    return error(Errc::invalid, "{}: {} must be {}, not {}", setting.place, option.name.substr(2), wanted,
                 in_quotes(value));
  };
  if (std::holds_alternative<bool*>(option.target)) {
    if (!is_one_of({"true", "yes", "on", "1", "false", "no", "off", "0"})) return refuse("true or false");
    value = is_one_of({"true", "yes", "on", "1"}) ? "true" : "false";
  }
  if (std::holds_alternative<std::uint32_t*>(option.target) &&
      parse_unsigned(value).value_or(UINT64_MAX) > UINT32_MAX) {
    return refuse("a whole number");
  }
  // An empty secret-file must not quietly mean none.
  if (value.empty()) return refuse("given a value, or left out");
  std::istringstream items{std::string(value)};
  for (std::string item; std::getline(items, item, repeats(option) ? ',' : '\0');)
    setting.values.emplace_back(without_blanks(item));
  return ok;
}

// Without its quotes, and without the comment that may follow it.
std::optional<std::string_view> value_in(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) {
    return without_blanks(text.starts_with('#') ? "" : text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
  }
  const std::size_t end = text.find(text.front(), 1);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view rest = without_blanks(text.substr(end + 1));
  return rest.empty() || rest.starts_with('#') ? std::optional(text.substr(1, end - 1)) : std::nullopt;
}

Result<Settings> read_file(const Options& options, const std::string& file) {
  TRY_ASSIGN(std::string text, read_text_file(file));
  boost::algorithm::replace_all(text, "\xC2\xA0", " ");  // No-break spaces come with text from a web page.
  Settings settings;
  std::istringstream lines(text);
  std::size_t number = 0;
  for (std::string whole; std::getline(lines, whole);) {
    const std::string place = fmt::format("{}, line {}", file, ++number);
    const std::string_view line = without_blanks(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const std::size_t sign = line.find('=');
    const auto value = sign == std::string_view::npos ? std::nullopt : value_in(without_blanks(line.substr(sign + 1)));
    if (!value) return error(Errc::invalid, "{}: a setting has the form NAME = VALUE, or NAME = \"VALUE\"", place);
    std::string flag = "--" + std::string(without_blanks(line.substr(0, sign)));
    std::ranges::transform(flag, flag.begin(),
                           [](unsigned char letter) { return letter == '_' ? '-' : std::tolower(letter); });
    const auto option = std::ranges::find(options, flag, &Option::name);
    if (option == options.end() || flag == "--config") {
      return error(Errc::invalid,
                   "{}: there is no setting {}; they are named as the flags in --help, without the dashes in front",
                   place, in_quotes(flag.substr(2)));
    }
    Setting& setting = settings[flag];
    if (!setting.values.empty() && !repeats(*option)) {
      return error(Errc::invalid, "{}: {} is set already, in {}", place, flag.substr(2), setting.place);
    }
    setting.place = place;
    TRY(add_value(setting, *option, *value));
  }
  return settings;
}

}  // namespace

std::string environment(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

Result<Settings> read_settings(const Options& options, std::string file) {
  Settings settings;
  if (file.empty()) file = environment("DENDRO_CONFIG");
  if (!file.empty()) {
    TRY_ASSIGN(settings, read_file(options, file));
  }
  for (const Option& option : options) {
    std::string variable = "DENDRO" + option.name.substr(1);
    std::ranges::transform(variable, variable.begin(),
                           [](unsigned char letter) { return letter == '-' ? '_' : std::toupper(letter); });
    const std::string value = environment(variable);
    if (value.empty()) continue;
    TRY(add_value(settings[option.name] = {{}, variable}, option, value));
  }
  return settings;
}

}  // namespace dendro
