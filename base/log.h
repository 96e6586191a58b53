// The process's log. Any thread may call.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

namespace dendro {

enum class LogLevel : std::uint8_t { info, warning, silent };

void set_log_level(LogLevel least);
void write_log(LogLevel level, std::string_view line);

template <class... Args>
void log_info(fmt::format_string<Args...> format, Args&&... args) {
  write_log(LogLevel::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_warning(fmt::format_string<Args...> format, Args&&... args) {
  write_log(LogLevel::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace dendro
