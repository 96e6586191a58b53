#include "formats/tables/record_import.h"

namespace dendro {

ReadOptions RecordImport::with_id_column(ReadOptions options, const Catalog& table) {
  options.id_column = table.id_field().name;
  return options;
}

Result<std::optional<std::vector<RecordBatch>>> RecordImport::take() {
  TRY_ASSIGN(const bool ready, cutter_.take(block_));
  // A header without rows is checked too.
  if (!reader_ && (ready || cutter_.ended())) {
    TRY_ASSIGN(RecordReader opened,
               RecordReader::open(table_, cutter_.layout(), options_, ready ? std::string_view(block_) : ""));
    for (const std::string& notice : opened.notices()) faults_.notice(notice);
    change_options_ = reader_.emplace(std::move(opened)).change_options();
  }
  if (ready) return std::optional(reader_->read(block_, faults_, rejected_id_));
  if (cutter_.ended()) {
    ended_ = true;
    for (std::string& notice : cutter_.closing_notices(reader_->last_line())) faults_.notice(std::move(notice));
  }
  return std::optional<std::vector<RecordBatch>>();
}

}  // namespace dendro
