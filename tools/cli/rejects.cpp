#include "tools/cli/rejects.h"

#include <cerrno>
#include <cstring>

#include "base/limits_input.h"
#include "formats/input/blocks.h"

namespace dendro {

bool Rejects::is_an_input(const std::filesystem::path& path) const {
  std::error_code absent;
  return std::ranges::any_of(inputs_, [&](const std::string& input) {
    return std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, path, absent);
  });
}

Result<std::string> Rejects::copy(InputFile& input, const ReadOptions& options, const IngestReport& report) {
  TRY(input.rewind());
  BlockCutter cutter(options);
  std::vector<char> buffer(limits::block_bytes);
  std::string block;
  std::string path;
  auto section = report.sections.begin();
  std::string faulty;
  const auto write_faulty = [&]() -> Status {
    if (faulty.empty()) return ok;
    const std::string& lead = section == report.sections.begin() ? cutter.layout().lead : std::prev(section)->lead;
    TRY_ASSIGN(Output* const output, output_for(cutter.layout(), lead));
    path = output->path;
    return write(*output, std::exchange(faulty, {}), "ab");
  };
  for (std::uint64_t passed = 0;;) {
    TRY_ASSIGN(const bool ready, cutter.take(block));
    if (!ready && cutter.ended()) return path;
    if (!ready) {
      TRY_ASSIGN(const std::size_t size, input.read(buffer));
      TRY(cutter.feed({buffer.data(), size}));
      continue;
    }
    if (cutter.layout().is_untimed)
      return error(Errc::invalid, "rows without times cannot be copied, as they would get others");
    for (std::string_view rest = block; !rest.empty();) {
      const std::string_view row = rest.substr(0, first_row(cutter.layout(), rest));
      const std::uint64_t line = cutter.layout().table_line + passed;
      for (; section != report.sections.end() && section->line <= line; ++section) TRY(write_faulty());
      if (report.faulty_lines.contains(line)) faulty += rewrite_(cutter.layout(), row);
      passed += std::ranges::count(row, '\n');
      rest.remove_prefix(row.size());
    }
    TRY(write_faulty());
  }
}

Result<Rejects::Output*> Rejects::output_for(const Layout& layout, const std::string& lead) {
  for (Output& output : outputs_) {
    if (output.syntax == layout.syntax && output.lead == lead) return &output;
  }
  std::filesystem::path path = path_;
  if (!outputs_.empty()) path.replace_extension(fmt::format(".{}{}", outputs_.size() + 1, path_.extension().string()));
  if (is_an_input(path))
    return error(Errc::invalid, "the rejects would overwrite {}, which is an input", path.string());
  outputs_.push_back({layout.syntax, lead, path, Decoder::open("UTF-8", layout.options.encoding)});
  TRY(write(outputs_.back(), rewrite_(layout, lead), "wb"));
  return &outputs_.back();
}

Status Rejects::write(Output& output, std::string_view text, const char* mode) {
  std::string encoded;
  if (output.encoder) {
    if (!output.encoder->decode(text, encoded)) return error(Errc::invalid, "the rejects do not fit the encoding");
    text = encoded;
  }
  const File file(std::fopen(output.path.c_str(), mode), std::fclose);
  if (file && std::fwrite(text.data(), 1, text.size(), file.get()) == text.size() && std::fflush(file.get()) == 0)
    return ok;
  return error(Errc::storage, "the rejects cannot be written to {}: {}", output.path, std::strerror(errno));
}

}  // namespace dendro
