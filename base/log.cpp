#include "base/log.h"

#include <spdlog/spdlog.h>

namespace dendro {
namespace {

spdlog::level::level_enum to_spdlog(LogLevel level) {
  if (level == LogLevel::silent) return spdlog::level::off;
  return level == LogLevel::info ? spdlog::level::info : spdlog::level::warn;
}

}  // namespace

void set_log_level(LogLevel least) { spdlog::set_level(to_spdlog(least)); }

void write_log(LogLevel level, std::string_view line) { spdlog::default_logger_raw()->log(to_spdlog(level), line); }

}  // namespace dendro
