#include "tools/sensors/file_loader.h"

#include "formats/input/threaded_read.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

}  // namespace

Status FileLoader::survey() {
  if (!options_.replaces_span()) return ok;
  for (const std::string& path : paths_) {
    const Status read = surveyed_.add(path, input_name(path), options_);
    if (!read)
      return error(read.error().code, "{}: {}. Nothing was stored or erased", input_name(path), read.error().message);
  }
  replacement_.emplace(options_.span, surveyed_.rejected());
  return ok;
}

std::string_view FileLoader::replace_parameter() const {
  if (replacement_ && replacement_->erases()) return "span";
  return options_.replace ? "true" : "";
}

Status FileLoader::send(Shipper& shipper, Shipment shipment) {
  if (!replacement_) return shipper.send(std::move(shipment));
  for (Shipment& marked : replacement_->mark(std::move(shipment))) TRY(shipper.send(std::move(marked)));
  return ok;
}

Status FileLoader::load_file(const std::string& path, const std::string& name, Shipper& shipper, IngestReport& report) {
  TRY_ASSIGN(InputFile input, replacement_ ? surveyed_.reopen_next() : InputFile::open(path, rejects_ != nullptr));
  SensorReader reader(options_);
  Preview preview;
  std::optional<Progress> progress(printable(name));
  const std::uint64_t answered_before = shipper.answered();
  std::uint64_t done = 0;
  const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
    TRY_ASSIGN(const std::size_t count, input.read(buffer));
    done += count;
    const std::uint64_t answered = shipper.answered() - answered_before;
    progress->update(done, input.size(), fmt::format("{}, {} readings", bytes_text(done), count_text(answered)));
    return count;
  };
  const auto sink = [&](Shipment shipment) -> Status {
    if (options_.dry_run) preview.add(shipment);
    // A dry run needs the cluster only to count what it would replace.
    return options_.dry_run && !options_.replace ? ok : send(shipper, std::move(shipment));
  };
  Result<IngestReport> read = read_on_threads(reader, reading_threads(), source, sink);
  if (read) report = std::move(*read);
  IngestReport not_written;
  if (const Status shipped = shipper.drain(options_.dry_run ? not_written : report); !shipped) {
    cluster_failed_ = true;
    return error(shipped.error().code, "{}. It is harmless to run the same command again", shipped.error().message);
  }
  progress.reset();
  if (!read) return read.error();
  if (options_.dry_run) {
    preview.describe(reader.layout());
    outcome_.previews.emplace_back(name, std::move(preview));
  }
  if (report.faulty_lines.empty() || rejects_ == nullptr) return ok;
  TRY_ASSIGN(const std::string written, rejects_->copy(input, options_, report.faulty_lines));
  report.notices.push_back("the rows with problems are copied to " + written);
  return ok;
}

Status FileLoader::erase_remainder(Shipper& shipper) {
  while (auto shipment = replacement_->take_remainder()) TRY(shipper.send(std::move(*shipment)));
  IngestReport nothing;
  return shipper.drain(nothing);
}

FileLoader::Outcome FileLoader::load(Shipper& shipper) {
  for (const std::string& path : paths_) {
    const std::string name = input_name(path);
    IngestReport report;
    const Status done = load_file(path, name, shipper, report);
    outcome_.report.add_file(name, std::move(report));
    if (!done) outcome_.failures.push_back(fmt::format("{}: {}", name, done.error().message));
    if (cluster_failed_) break;
  }
  if (replacement_ && !replacement_->notice().empty()) outcome_.report.notices.push_back(replacement_->notice());
  if (replacement_ && outcome_.failures.empty()) {
    if (const Status erased = erase_remainder(shipper); !erased) outcome_.failures.push_back(erased.error().message);
  }
  return std::move(outcome_);
}

}  // namespace dendro
