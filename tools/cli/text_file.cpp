#include "tools/cli/text_file.h"

#include <algorithm>
#include <sstream>

#include "base/descriptor.h"
#include "base/limits.h"
#include "base/text.h"
#include "tools/cli/input_file.h"
#include "tools/cli/output_file.h"

namespace dendro {

Result<std::string> read_text_file(const std::filesystem::path& path) {
  const auto failed = [&](std::string_view why) {
    return error(Errc::invalid, "cannot read {}: {}", path.string(), why);
  };
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return failed(system_message());
  std::string text(limits::mib, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) return failed(system_message());
  if (text.size() == limits::mib) return failed("it has 1 MiB or more");
  if (text.find('\0') != std::string::npos) return failed("it is not plain text; save it as UTF-8");
  text = std::string(without_byte_order_mark(text));
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

Result<std::vector<std::string>> read_secrets(const std::filesystem::path& path) {
  TRY_ASSIGN(const std::string text, read_text_file(path));
  std::vector<std::string> secrets;
  std::istringstream lines(text);
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::string_view secret = without_blanks(line);
    // Nor is a comment allowed, which would become a secret that anybody could guess.
    if (secret.starts_with('#') ||
        std::ranges::any_of(secret, [](char letter) { return letter < ' ' || letter > '~'; })) {
      return error(Errc::invalid,
                   "{}, line {}: a secret or a token is printable ASCII, and the file can hold no comment",
                   path.string(), number);
    }
    if (!secret.empty()) secrets.emplace_back(secret);
  }
  if (secrets.empty()) return error(Errc::invalid, "{} is empty", path.string());
  return secrets;
}

Status write_text_file(const std::filesystem::path& path, std::string_view text, bool public_to_read) {
  PendingFile file;
  TRY(file.create(path, true));
  TRY(file.write(text));
  return file.publish(public_to_read);
}

}  // namespace dendro
