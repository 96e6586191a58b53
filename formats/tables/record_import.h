#pragma once

#include <functional>
#include <optional>

#include "formats/input/blocks.h"
#include "formats/tables/record_reader.h"

namespace dendro {

// Turns a file, as its bytes arrive, into batches of changes to a table. It does no I/O, so the route and the command
// both drive it: take() until it gives nothing, then feed(), until ended(). Its arguments must outlast it.
class RecordImport {
 public:
  // Rejected rows and notices go to `faults`. `rejected_id` is as for RecordReader::read().
  RecordImport(const Catalog& table, const ImportOptions& options, IngestReport& faults,
               std::function<void(std::string_view)> rejected_id = {})
      : table_(table),
        options_(options),
        faults_(faults),
        rejected_id_(std::move(rejected_id)),
        cutter_(with_id_column(options.read, table)) {}

  // No bytes end the file.
  Status feed(std::string_view bytes) { return cutter_.feed(bytes); }
  // The batches of the next block, if one is ready.
  Result<std::optional<std::vector<RecordBatch>>> take();
  // True once take() has given all that the file has.
  bool ended() const { return ended_; }

  // These two need a block taken, or the file ended.
  const ChangeOptions& change_options() const { return change_options_; }
  std::size_t last_block_bytes() const { return block_.size(); }

 private:
  static ReadOptions with_id_column(ReadOptions options, const Catalog& table);

  const Catalog& table_;
  const ImportOptions& options_;
  IngestReport& faults_;
  std::function<void(std::string_view)> rejected_id_;
  BlockCutter cutter_;
  std::optional<RecordReader> reader_;
  ChangeOptions change_options_;
  std::string block_;
  bool ended_ = false;
};

}  // namespace dendro
