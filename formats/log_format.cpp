#include "formats/log_format.h"

#include <fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "formats/text/json_writer.h"

namespace dendro {
namespace {

// The logger formats a line inside the call that writes it, so this is how an event's fields get there.
thread_local std::span<const LogField> fields_of_event;

bool is_plain(std::string_view text, std::string_view unless) {
  return std::ranges::all_of(text, [&](unsigned char byte) {
    return byte >= ' ' && byte != 0x7F && unless.find(static_cast<char>(byte)) == std::string_view::npos;
  });
}

struct Event {
  std::string_view time;
  std::string_view level;
  std::string_view node;
  std::string_view message;
  std::span<const LogField> fields;
};

std::string json_of_event(const Event& event) {
  return json_object([&](JsonWriter& json) {
    json.member("time", event.time)
        .member("level", event.level)
        .member("node", event.node)
        .member("message", event.message);
    for (const LogField& field : event.fields)
      std::visit([&](const auto& held) { json.member(field.name, held); }, field.value);
  });
}

// Users' text is quoted wherever it could pass for another line or another field.
std::string text_of_event(const Event& event) {
  std::string line = fmt::format("{} {} {}: {}", event.time, event.node, event.level,
                                 is_plain(event.message, "") ? std::string(event.message) : json_string(event.message));
  for (const LogField& field : event.fields) {
    const std::string value = std::visit([](const auto& held) { return fmt::format("{}", held); }, field.value);
    line += fmt::format(" {}={}", field.name, is_plain(value, " \"=") ? value : json_string(value));
  }
  return line;
}

class LineFormatter final : public spdlog::formatter {
 public:
  explicit LineFormatter(LogFormat format) : format_(format) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(entry.time.time_since_epoch()).count();
    const std::string time =
        fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::time_t{milliseconds / 1000}), milliseconds % 1000);
    const auto level = spdlog::level::to_string_view(entry.level);
    const std::string_view node(entry.logger_name.data(), entry.logger_name.size());
    const std::string_view message(entry.payload.data(), entry.payload.size());
    const Event event{time, {level.data(), level.size()}, node, message, fields_of_event};
    const std::string line = (format_ == LogFormat::json ? json_of_event(event) : text_of_event(event)) + '\n';
    out.append(line.data(), line.data() + line.size());
  }

  std::unique_ptr<formatter> clone() const override { return std::make_unique<LineFormatter>(format_); }

 private:
  LogFormat format_;
};

}  // namespace

void start_log(LogFormat format, const std::string& node) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt(node));
  spdlog::set_formatter(std::make_unique<LineFormatter>(format));
}

void log_event(LogLevel level, std::string_view message, std::span<const LogField> fields) {
  fields_of_event = fields;
  write_log(level, message);
  fields_of_event = {};
}

}  // namespace dendro
