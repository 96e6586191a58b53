// Reads the blocks of a file as changes to records, for the route and for the command.
#pragma once

#include <functional>

#include "formats/input/layout.h"
#include "formats/input/report.h"
#include "formats/input/table/table.h"
#include "formats/tables/change_json.h"

namespace dendro {

struct ImportOptions {
  ReadOptions read;  // Its `replace` has a row unset the fields that it gives no value.
  std::optional<std::int64_t> time;
  std::string source;
};

std::span<const Parameter> import_parameters();
// Passes over quorums.
Result<ImportOptions> parse_import_options(const Query& query, Spelling spelling, std::int64_t now);

// The end of the limits::import_time_step that `time` lies in.
std::int64_t import_time(std::int64_t time);

// No more than one write takes.
struct RecordBatch {
  std::vector<RecordChange> changes;
  std::vector<std::uint64_t> lines;
};

struct ImportReport {
  std::uint64_t created = 0;
  std::uint64_t updated = 0;
  std::uint64_t unchanged = 0;  // Also the deletions of what was not there.
  std::uint64_t deleted = 0;
  std::uint64_t older = 0;        // Rows that changed nothing, as later writes had come first.
  std::uint64_t passed_over = 0;  // Fields, for the same reason.
  IngestReport faults;            // The rejected rows, and notices.

  void add(const std::vector<std::uint64_t>& lines, const std::vector<ChangeOutcome>& outcomes);
  // With "error" if the input was given up on.
  std::string json(const OperationOutcome& operation, std::string_view failure = {}) const;
};

class RecordReader {
 public:
  // Refuses a header that names what is no field. The first rows settle how dates and numbers are written.
  static Result<RecordReader> open(const Catalog& table, const Layout& layout, const ImportOptions& options,
                                   std::string_view first_rows);

  const std::vector<std::string>& notices() const { return layout_.notices; }
  ChangeOptions change_options() const;
  // Takes the blocks in their order. `rejected_id` is called for each rejected row, with no text if its id is unknown.
  std::vector<RecordBatch> read(std::string_view block, IngestReport& faults,
                                const std::function<void(std::string_view)>& rejected_id = {});
  std::uint64_t last_line() const { return next_line_ - 1; }

 private:
  // Neither is set for a column that is left out.
  struct Column {
    const Field* field = nullptr;
    std::string own;
  };

  RecordReader(const Catalog& table, const Layout& layout, const ImportOptions& options)
      : table_(table), layout_(layout), options_(options), next_line_(layout.table_line) {}
  Status bind_columns(const FoundTable& rows);
  Status settle_notation(const FoundTable& rows);
  Status read_cells(std::span<const std::string_view> cells, RecordChange& change) const;

  const Catalog& table_;
  Layout layout_;
  const ImportOptions& options_;
  std::vector<Column> columns_;
  std::size_t id_column_ = 0;
  bool ids_look_like_remarks_ = false;
  std::uint64_t next_line_;
};

// A batch as the body of a POST, and its outcomes as the answer; and a definition. See docs/formats.md.
inline constexpr std::string_view packed_records_type = "application/vnd.dendro.records";
inline constexpr std::uint32_t packed_records_format = 1;
struct PackedRecords {
  std::uint32_t format = packed_records_format;
  std::uint32_t incarnation = 0;
  ChangeOptions options;
  std::vector<RecordChange> changes;
  DENDRO_FIELDS(format, incarnation, options, changes)
};

}  // namespace dendro
