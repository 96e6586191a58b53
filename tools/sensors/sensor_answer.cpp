#include "tools/sensors/sensor_answer.h"

#include "formats/quorums.h"
#include "formats/text/csv_text.h"
#include "formats/url.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

// Prints streamed CSV as tables, each of as many rows as can be aligned without making the user wait.
class TablePrinter {
 public:
  Status add(std::string_view piece) {
    constexpr std::size_t page_bytes = 1 << 20;
    text_ += piece;
    return text_.size() < page_bytes ? ok : flush();
  }

  Status flush() {
    const std::size_t whole = whole_rows(text_, ',');
    CellReader reader(std::string_view(text_).substr(0, whole), ',');
    if (header_.empty() && reader.begin_row()) header_ = take_row(reader);
    Table table(header_);
    while (reader.begin_row()) {
      std::vector<std::string> row = take_row(reader);
      row.resize(header_.size());
      table.add(std::move(row));
    }
    text_.erase(0, whole);
    return whole > 0 ? print(table.text()) : ok;
  }

 private:
  static std::vector<std::string> take_row(CellReader& reader) {
    std::vector<std::string> row;
    while (!reader.row_ended()) row.emplace_back(without_formula_guard(reader.take()));
    return row;
  }

  std::string text_;
  std::vector<std::string> header_;
};

}  // namespace

Result<Exit> SensorAnswerCommand::run_with(Client& client) {
  Query query = flags_.query();
  const auto path = flags_.path(route_);
  if (!path) return wrong_usage(path.error().message);
  const auto options = parse(query);
  if (!options) return wrong_usage(options.error().message);
  if (const auto quorum = parse_quorum("--r", query.find("r").value_or("default")); !quorum) {
    return wrong_usage(quorum.error().message);
  }
  const std::optional<Format> format = options->print.format;
  if (json() && format && format != Format::json) return wrong_usage("give --json or another --format, not both");
  if (format == Format::msgpack && output_is_terminal()) return wrong_usage("send msgpack to a file or a pipe");
  if (!format) query.add("format", json() ? "json" : "csv");

  const bool as_table = !format && !json() && output_is_terminal();
  TablePrinter table;
  const auto sink = [&](std::string_view piece) { return as_table ? table.add(piece) : print(piece); };
  TRY_ASSIGN(const Reply reply, client.send({.target = *path + query.encoded()}, sink));
  if (!reply.succeeded()) return reply.failure();
  TRY(table.flush());
  return Exit::done;
}

}  // namespace dendro
