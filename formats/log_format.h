// The lines of a node's log, as text or as JSON.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>

#include "base/log.h"

namespace dendro {

enum class LogFormat : std::uint8_t { text, json };

struct LogField {
  std::string_view name;
  std::variant<std::string, std::int64_t, double> value;
};

// Sends the log to standard error. `node` is in every line.
void start_log(LogFormat format, const std::string& node);
// Any thread may call.
void log_event(LogLevel level, std::string_view message, std::span<const LogField> fields);

}  // namespace dendro
