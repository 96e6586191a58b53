#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/limits.h"
#include "http/formats/input/threaded_read.h"
#include "http/routes/quorums.h"
#include "tools/client_command.h"
#include "tools/parameter_flags.h"
#include "tools/shipper.h"
#include "tools/terminal.h"

namespace dendro {
namespace {

constexpr std::size_t requests_at_once = 3;
constexpr std::size_t threads_max = 16;  // The steps that go in order leave no work for more.

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

Error cannot_read() { return error(Errc::invalid, "cannot be read: {}", std::strerror(errno)); }

// Zero if unknown.
std::uint64_t size_of(std::FILE* file) {
  struct stat status {};
  return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

Result<IngestReport> read_file(const std::string& path, const ReadOptions& options, Shipper& shipper) {
  const File file(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) return cannot_read();
  const std::uint64_t size = size_of(file.get());
  const std::uint64_t answered_before = shipper.answered();
  std::uint64_t done = 0;
  Progress progress(printable(path));
  const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get());
    if (std::ferror(file.get()) != 0) return cannot_read();
    done += count;
    progress.update(done, size,
                    fmt::format("{}, {} readings", bytes_text(done), count_text(shipper.answered() - answered_before)));
    return count;
  };
  const std::size_t threads = std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, threads_max);
  return read_on_threads(options, threads, source,
                         [&](Shipment shipment) { return shipper.send(std::move(shipment)); });
}

void remark_on(const IngestReport& report) {
  for (const std::string& notice : report.notices) remark(printable(notice));
  for (const Problem& problem : report.problems) {
    remark(printable(fmt::format("{}: line {}: {}", problem.file, problem.line, problem.message)));
  }
  if (const std::uint64_t unlisted = report.conflicts + report.rejected - report.problems.size(); unlisted > 0) {
    remark(fmt::format("and {} more problems", count_text(unlisted)));
  }
}

std::string table_of(const IngestReport& report) {
  Table table({"stored", "duplicates", "conflicts", "missing", "rejected"});
  table.add({count_text(report.stored), count_text(report.duplicates), count_text(report.conflicts),
             count_text(report.missing), count_text(report.rejected)});
  return table.text();
}

class IngestCommand final : public ClientCommand {
  Options own_options() override {
    Options options = flags_.options();
    options.push_back({"FILE", &paths_, "CSV files; - is standard input", "", true});
    options.push_back({"--w", &write_quorum_, "How many replicas must store each reading", "QUORUM"});
    options.push_back(
        {"--retry-for", &retry_seconds_, "How long to go on trying while no node takes a write", "SECONDS"});
    return options;
  }

  Result<Exit> run_with(Client& /*client*/) override {
    auto target = flags_.path("readings");
    if (!target) return wrong_usage(target.error().message);
    const auto options = parse_read_options(flags_.query(), Spelling::flag, wall_clock());
    if (!options) return wrong_usage(options.error().message);
    if (write_quorum_) {
      if (const auto quorum = parse_quorum("--w", *write_quorum_); !quorum) return wrong_usage(quorum.error().message);
      *target += "?w=" + url_encode(*write_quorum_);
    }
    std::vector<Client> clients;
    for (std::size_t i = 0; i < requests_at_once; ++i) {
      TRY_ASSIGN(Client client, make_client({.retry_for = std::chrono::seconds(retry_seconds_), .first_node = i}));
      clients.push_back(std::move(client));
    }
    // Slices come and go by the megabyte, and memory given back to the kernel must be faulted in again.
    mallopt(M_MMAP_THRESHOLD, 32 * limits::mib);
    mallopt(M_TRIM_THRESHOLD, 64 * limits::mib);
    Shipper shipper(std::move(clients), *target);
    return ingest(*options, shipper);
  }

  // A file that cannot be read does not hold up the others. A cluster that takes no writes does.
  Result<Exit> ingest(const ReadOptions& options, Shipper& shipper) const {
    IngestReport total;
    std::vector<std::string> failures;
    for (const std::string& path : paths_) {
      const std::string name = path == "-" ? "standard input" : path;
      const Result<IngestReport> read = read_file(path, options, shipper);
      IngestReport report = read ? *read : IngestReport();
      const Status shipped = shipper.drain(report);
      total.add_file(name, std::move(report));
      if (!shipped) {
        failures.push_back(
            fmt::format("{}: {}. It is harmless to run the same command again", name, shipped.error().message));
        break;
      }
      if (!read) failures.push_back(fmt::format("{}: {}", name, read.error().message));
    }

    remark_on(total);
    for (const std::string& failure : failures) remark("dendro: " + printable(failure));
    if (json()) {
      TRY(print(total.json(failures.empty() ? "" : failures.front())));
    } else if (failures.empty() || total.stored + total.duplicates > 0) {
      TRY(print(table_of(total)));
    }
    if (!failures.empty()) return Exit::failed;
    return total.conflicts + total.rejected > 0 ? Exit::some_rejected : Exit::done;
  }

  ParameterFlags flags_{read_parameters()};
  std::vector<std::string> paths_;
  std::optional<std::string> write_quorum_;
  std::uint32_t retry_seconds_ = 15;
};

}  // namespace

std::unique_ptr<Command> ingest_command() { return std::make_unique<IngestCommand>(); }

}  // namespace dendro
