#include "storage/engine/prober.h"

#include "base/hash.h"
#include "storage/engine/file_reader.h"
#include "storage/engine/stoppable_sleep.h"

namespace dendro {
namespace {

constexpr std::chrono::milliseconds probe_interval{100};
constexpr std::chrono::milliseconds suspect_delay{25};  // Well below what makes a node count as slow.

// A page from anywhere in the largest table, as that is unlikely to be in memory.
void read_some_page(const std::filesystem::path& db, std::uint64_t random) {
  std::filesystem::path largest;
  std::uintmax_t size = 0;
  std::error_code gone;
  for (const std::filesystem::directory_entry& file : std::filesystem::directory_iterator(db, gone)) {
    const std::uintmax_t own = file.file_size(gone);
    if (gone || file.path().extension() != ".ldb" || own <= size) continue;
    largest = file;
    size = own;
  }
  std::string page;
  if (const auto file = FileReader::open(largest, BadPages::blank))
    static_cast<void>(file->read(random % size, 1, page));
}

}  // namespace

void probe_slow_disk(const std::filesystem::path& db, DiskTimes& times, GroupCommit& commits,
                     const std::stop_token& stop) {
  for (std::uint64_t round = 0; sleep_unless_stopped(stop, probe_interval); ++round) {
    if (std::max(times.syncs.recent(), times.backlog.recent()) >= suspect_delay) static_cast<void>(commits.commit({}));
    if (times.reads.recent() < suspect_delay) continue;
    const Stopwatch::Lap lap(times.reads);
    read_some_page(db, mix64(round));
  }
}

}  // namespace dendro
