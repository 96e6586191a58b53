#include "tools/sensors/surveyed_files.h"

#include <algorithm>
#include <thread>

#include "formats/input/threaded_read.h"
#include "tools/cli/terminal.h"

namespace dendro {

std::size_t reading_threads() {
  constexpr std::size_t threads_max = 16;  // The steps that go in order leave no work for more.
  return std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, threads_max);
}

Status SurveyedFiles::add(const std::string& path, const std::string& name, const ReadOptions& options) {
  TRY_ASSIGN(InputFile input, InputFile::open(path, true));
  Surveyed file{path};
  Progress progress("Checking " + printable(name));
  const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
    TRY_ASSIGN(const std::size_t count, input.read(buffer));
    file.bytes += count;
    progress.update(file.bytes, input.size(), bytes_text(file.bytes));
    return count;
  };
  SensorReader reader(options);
  TRY(read_on_threads(reader, reading_threads(), source, [](const Shipment& /*shipment*/) { return Status(ok); }));
  rejected_.add_file(name, reader.rejected());
  if (path == "-" || input.size() == 0) file.kept = std::move(input);
  files_.push_back(std::move(file));
  return ok;
}

Result<InputFile> SurveyedFiles::reopen_next() {
  Surveyed file = std::move(files_.front());
  files_.pop_front();
  if (file.kept) {
    TRY(file.kept->rewind());
    return std::move(*file.kept);
  }
  TRY_ASSIGN(InputFile input, InputFile::open(file.path, false));
  if (input.size() < file.bytes) return error(Errc::conflict, "has become shorter since it was checked");
  input.end_after(file.bytes);
  return input;
}

}  // namespace dendro
