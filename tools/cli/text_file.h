// Small files that people write and keep: secrets, tokens and settings.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/text.h"

namespace dendro {

inline std::string_view without_blanks(std::string_view text) { return trimmed(text, " \t\r\n"); }

// Without a byte order mark. Errors name the file.
Result<std::string> read_text_file(const std::filesystem::path& path);
// One on each line that is not blank, and at least one.
Result<std::vector<std::string>> read_secrets(const std::filesystem::path& path);
// Replaces the file in one step. Unless it is `public_to_read`, only its owner can read it.
Status write_text_file(const std::filesystem::path& path, std::string_view text, bool public_to_read = false);

}  // namespace dendro
