#pragma once

#include "formats/url.h"
#include "tools/cli/client_command.h"

namespace dendro {

// A command whose first argument is a table.
class TableCommand : public ClientCommand {
 protected:
  virtual Options table_options() = 0;

  const std::string& table() const { return table_; }
  // "/tables/{table}" and then `rest`.
  std::string path(std::string_view rest = {}) const { return "/tables/" + url_encode(table_) + std::string(rest); }

 private:
  Options own_options() final;

  std::string table_;
};

// The argument itself if it is a JSON object, or else the file that it names.
Result<std::string> json_argument(const std::string& argument);
std::vector<std::pair<std::string, std::string>> json_headers();
Result<Exit> print_reply(std::string_view text);

}  // namespace dendro
