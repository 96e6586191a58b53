#include "tools/sensors/file_loader.h"

#include <thread>

#include "base/text.h"
#include "formats/input/threaded_read.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

std::size_t reading_threads(const InputFile& file) {
  constexpr std::size_t readers_max = 16;  // The steps that go in order leave no work for more.
  const bool is_small = file.size() > 0 && file.size() < 16 * limits::kib;
  return is_small ? 1 : std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, readers_max);
}

}  // namespace

std::string LoadedFile::outcome_text() const {
  if (!done) return fmt::format("{}: {}", is_passed_over() ? "passed over" : "failed", done.error().message);
  std::string text = preview ? count_text(preview->readings()) + " read" : count_text(report.stored) + " stored";
  for (const auto& [count, what] : {std::pair(report.duplicates, "duplicates"),
                                    {report.conflicts, "conflicts"},
                                    {report.missing, "missing"},
                                    {report.rejected, "rejected"}}) {
    if (count > 0) text += fmt::format(", {} {}", count_text(count), what);
  }
  return profile.empty() ? text : fmt::format("{}, with the profile {}", text, in_quotes(profile));
}

Status FileLoader::survey(Input& input) {
  TRY_ASSIGN(InputFile* const file, input.file);
  Progress progress("Checking " + printable(input.name));
  std::uint64_t done = 0;
  const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
    TRY_ASSIGN(const std::size_t count, file->read(buffer));
    done += count;
    progress.update(done, file->size(), bytes_text(done));
    return count;
  };
  SensorReader reader(input.answers.options);
  TRY(read_on_threads(reader, reading_threads(*file), source, [](const Shipment& /*shipment*/) { return Status(ok); }));
  rejected_.add_file(input.name, reader.rejected());
  return ok;
}

Status FileLoader::send(Shipper& shipper, Shipment shipment) {
  if (!replacement_) return shipper.send(std::move(shipment));
  for (Shipment& marked : replacement_->mark(std::move(shipment))) TRY(shipper.send(std::move(marked)));
  return ok;
}

Status FileLoader::read(Input& input, Shipper& shipper, LoadedFile& loaded) {
  TRY_ASSIGN(InputFile* const file, input.file);
  const ReadOptions& options = input.answers.options;
  SensorReader reader(options);
  Preview preview;
  std::optional<Progress> progress(printable(input.name));
  const std::uint64_t answered_before = shipper.answered();
  std::uint64_t done = 0;
  const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
    TRY_ASSIGN(const std::size_t count, file->read(buffer));
    if (count == source_pauses) return count;
    done += count;
    const std::uint64_t answered = shipper.answered() - answered_before;
    progress->update(done, file->size(), fmt::format("{}, {} readings", bytes_text(done), count_text(answered)));
    return count;
  };
  const auto sink = [&](Shipment shipment) -> Status {
    if (options.dry_run) preview.add(shipment);
    // A dry run needs the cluster only to count what it would replace.
    return options.dry_run && !options.replace ? ok : send(shipper, std::move(shipment));
  };
  Result<IngestReport> report = read_on_threads(reader, reading_threads(*file), source, sink);
  if (report) loaded.report = std::move(*report);
  loaded.report.open = reader.open();
  loaded.own_conflicts = loaded.report.conflicts;
  IngestReport not_written;
  if (const Status shipped = shipper.drain(options.dry_run ? not_written : loaded.report); !shipped) {
    loaded.cluster_failed = true;
    return error(shipped.error().code, "{}. It is harmless to run the same command again", shipped.error().message);
  }
  progress.reset();
  if (!report) return report.error();
  loaded.header = reader.layout().syntax == Syntax::table ? reader.layout().header : "";
  if (ReadOptions sequel = options; reader.prepare_to_go_on(sequel)) loaded.sequel = std::move(sequel);
  if (options.dry_run) loaded.preview.emplace(std::move(preview)).describe(reader.layout());
  if (loaded.report.faulty_lines.empty() || rejects_ == nullptr) return ok;
  TRY_ASSIGN(const std::string written, rejects_->copy(*file, options, loaded.report));
  if (!written.empty()) loaded.report.notices.push_back("the rows with problems are copied to " + written);
  return ok;
}

LoadedFile FileLoader::load(Input& input, Shipper& shipper) {
  LoadedFile loaded{input.name, input.path, input.is_one_of_many, input.answers.profile, {.open = input.open}};
  loaded.done = read(input, shipper, loaded);
  return loaded;
}

Status FileLoader::erase_remainder(Shipper& shipper) {
  if (!replacement_) return ok;
  while (auto shipment = replacement_->take_remainder()) TRY(shipper.send(std::move(*shipment)));
  IngestReport nothing;
  return shipper.drain(nothing);
}

}  // namespace dendro
