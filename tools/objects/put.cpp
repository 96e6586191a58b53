#include <fcntl.h>

#include <array>

#include "base/descriptor.h"
#include "base/limits.h"
#include "base/text.h"
#include "service/objects/content.h"
#include "tools/cli/terminal.h"
#include "tools/objects/object_command.h"

namespace dendro {
namespace {

Result<std::string> read_value(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return error(Errc::invalid, "cannot open {}: {}", name, system_message());
  if (isatty(file.get()) != 0) remark("Type the value, then Ctrl-D.");
  std::string value;
  std::array<char, 64 * limits::kib> piece{};
  while (value.size() <= limits::value_bytes) {
    const ssize_t size = read(file.get(), piece.data(), piece.size());
    if (size < 0) return error(Errc::invalid, "cannot read {}: {}", name, system_message());
    if (size == 0) return value;
    value.append(piece.data(), size);
  }
  return error(Errc::too_large, "{} has more than a value's limit of {}", name, bytes_text(limits::value_bytes));
}

// A header would make several terms of this one, or trim it.
bool header_alters_term(std::string_view term) {
  return end_of_term(term) != std::string_view::npos || trimmed(term) != term;
}

class Put final : public ObjectCommand {
 public:
  Put() : ObjectCommand({"w", "dw", "pw"}) {}

 private:
  Options object_options() override {
    return {{"VALUE", &value_, "The value; without it, or with -, standard input"},
            {"--file", &file_, "Take the value from this file", "FILE"},
            {"--content-type", &content_type_, "Default: text/plain for VALUE, else application/octet-stream", "TYPE"},
            {"--meta", &meta_, "User metadata; may be repeated", "NAME=VALUE"},
            {"--index", &indexes_, "One term in a secondary index, such as age_int=42; may be repeated", "NAME=TERM"},
            {"--if-absent", &if_absent_, "Fail if the key has a value"},
            {"--if-match", &if_match_, "Fail unless the key's value has this vtag, from `get --json`", "VTAG"},
            context_option()};
  }

  Result<Exit> run_on(Client& client, ClientRequest request) override {
    if (value_ && file_) return wrong_usage("give a VALUE or --file, not both");
    for (const auto& [flag, prefix, items] :
         {std::tuple{"--meta", "X-Riak-Meta-", &meta_}, {"--index", "X-Riak-Index-", &indexes_}}) {
      for (const std::string& item : *items) {
        const std::size_t equals = item.find('=');
        if (equals == 0 || equals == std::string::npos || item.find_first_of(": \t") < equals) {
          return wrong_usage(
              fmt::format("{} takes NAME=VALUE, with a name fit for a header, not {}", flag, in_quotes(item)));
        }
        request.headers.emplace_back(prefix + item.substr(0, equals), item.substr(equals + 1));
      }
    }
    for (const std::string& entry : indexes_) {
      if (!header_alters_term(std::string_view(entry).substr(entry.find('=') + 1))) continue;
      return wrong_usage(
          fmt::format("--index takes one term, and none can have a blank after a comma or at either end, "
                      "as in {}: for several terms, repeat the flag",
                      in_quotes(entry)));
    }
    if (if_match_) request.headers.emplace_back("If-Match", *if_match_);
    if (if_absent_) request.headers.emplace_back("If-None-Match", "*");
    const bool literal = value_ && value_ != "-";
    TRY_ASSIGN(const std::string value, literal ? *value_ : read_value(file_.value_or("-")));
    request.method = "PUT";
    request.body = value;
    request.repeatable = false;  // A second attempt could add a sibling.
    request.headers.emplace_back("Content-Type",
                                 content_type_.value_or(literal ? "text/plain" : "application/octet-stream"));
    TRY_ASSIGN(const Reply reply, send(client, request));
    if (!reply.succeeded()) return failure_of(reply);
    return confirm("stored");
  }

  std::optional<std::string> value_;
  std::optional<std::string> file_;
  std::optional<std::string> content_type_;
  std::vector<std::string> meta_;
  std::vector<std::string> indexes_;
  std::optional<std::string> if_match_;
  bool if_absent_ = false;
};

}  // namespace

std::unique_ptr<Command> put_command() { return std::make_unique<Put>(); }

}  // namespace dendro
