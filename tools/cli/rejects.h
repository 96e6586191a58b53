#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "formats/input/bytes/decoder.h"
#include "formats/input/layout.h"
#include "formats/input/report.h"
#include "tools/cli/input_file.h"

namespace dendro {

// Copies faulty rows, under their file's preamble and header and in its encoding, so that the same flags read them
// again. Files that begin differently get a file each: "bad.csv", "bad.2.csv" and so on.
class Rejects {
 public:
  // Makes what is written of a row, or of the layout's lead.
  using Rewrite = std::function<std::string(const Layout&, std::string_view)>;
  static std::string unchanged(const Layout& /*layout*/, std::string_view text) { return std::string(text); }

  Rejects(std::filesystem::path path, std::vector<std::string> inputs, Rewrite rewrite = unchanged)
      : path_(std::move(path)), inputs_(std::move(inputs)), rewrite_(std::move(rewrite)) {}

  bool is_an_input(const std::filesystem::path& path) const;
  // Reads the input again, and returns the path of the file that took its rows.
  Result<std::string> copy(InputFile& input, const ReadOptions& options, const IngestReport& report);

 private:
  struct Output {
    Syntax syntax = Syntax::table;
    std::string lead;
    std::string path;
    std::optional<Decoder> encoder;
  };

  Result<Output*> output_for(const Layout& layout, const std::string& lead);
  static Status write(Output& output, std::string_view text, const char* mode);

  std::filesystem::path path_;
  std::vector<std::string> inputs_;
  Rewrite rewrite_;
  std::vector<Output> outputs_;
};

}  // namespace dendro
