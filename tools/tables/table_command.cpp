#include "tools/tables/table_command.h"

#include "base/limits_tables.h"
#include "base/text.h"
#include "tools/cli/input_file.h"
#include "tools/cli/terminal.h"

namespace dendro {

Options TableCommand::own_options() {
  Options options = table_options();
  options.insert(options.begin(), {"TABLE", &table_, "The table's name", "", true});
  return options;
}

Result<std::string> json_argument(const std::string& argument) {
  if (argument.find('{') == argument.find_first_not_of(" \n")) return argument;
  const auto named = [&](const Error& failure) { return error(failure.code, "{}: {}", argument, failure.message); };
  auto file = InputFile::open(argument, false);
  if (!file) return named(file.error());
  std::string text(limits::query_body_bytes + 1, '\0');
  for (std::size_t size = 0;;) {
    const auto count = file->read(std::span(text).subspan(size));
    if (!count) return named(count.error());
    if (*count == 0 || (size += *count) == text.size())
      return std::string(without_byte_order_mark({text.data(), size}));
  }
}

std::vector<std::pair<std::string, std::string>> json_headers() { return {{"Content-Type", "application/json"}}; }

Result<Exit> print_reply(std::string_view text) {
  TRY(print(text));
  return Exit::done;
}

}  // namespace dendro
