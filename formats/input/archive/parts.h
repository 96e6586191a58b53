// What a zip archive or a workbook is read as: each file, and each sheet, by itself.
#pragma once

#include "formats/input/archive/zip.h"
#include "formats/input/read_options.h"
#include "formats/input/report.h"

namespace dendro {

struct InputPart {
  std::string file;   // Its path in the archive. Empty for a sheet of the input itself.
  std::string sheet;  // Empty for a file.
  std::function<Result<ByteSource>()> open;
  std::optional<Nanos> spreadsheet_epoch;  // Of a sheet.

  // For messages.
  std::string name() const {
    return sheet.empty() ? file : fmt::format("{}{}sheet {}", file, file.empty() ? "" : ": ", sheet);
  }
  // For profiles, as if the archive were a folder.
  std::string path_in(const std::string& archive) const { return file.empty() ? archive : archive + '/' + file; }
  // A sheet's text is our own, whatever the options say of files.
  ReadOptions adapt(ReadOptions options) const;
};

// Without folders and hidden files. `owner` keeps the bytes alive, and `open` is told what the user must choose.
Result<std::vector<InputPart>> parts_of_archive(std::string_view bytes, std::shared_ptr<const void> owner,
                                                const ReadOptions& options, std::vector<OpenQuestion>& open);
// Fails unless there is just one, as an import takes.
Status check_one_part(const std::vector<InputPart>& parts);
// A file or a folder that a system or an editor has left, or that is still being written under another name.
bool is_hidden_name(std::string_view name);

}  // namespace dendro
