#include "base/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace dendro {
namespace {

spdlog::logger& logger() {
  static const auto shared = spdlog::stderr_logger_mt("dendro");
  return *shared;
}

spdlog::level::level_enum to_spdlog(LogLevel level) {
  if (level == LogLevel::silent) return spdlog::level::off;
  return level == LogLevel::info ? spdlog::level::info : spdlog::level::warn;
}

}  // namespace

void set_log_level(LogLevel least) { logger().set_level(to_spdlog(least)); }

void write_log(LogLevel level, std::string_view line) { logger().log(to_spdlog(level), line); }

}  // namespace dendro
