#include "storage/engine/file_journal.h"

#include <algorithm>
#include <optional>
#include <sstream>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/limits.h"
#include "storage/engine/file_reader.h"

namespace dendro {
namespace {

namespace fs = std::filesystem;

// Before each entry: this header's own place in the file, and the entry's length and hash.
constexpr std::size_t header_bytes = 3 * sizeof(std::uint64_t);

// As many as an entry is likely to end in.
constexpr std::size_t last_zeros_max = 64;

struct EntryHeader {
  std::uint64_t place = 0;
  std::uint64_t length = 0;
  std::uint64_t hash = 0;

  static EntryHeader at_start_of(std::string_view bytes) {
    return {load_big_endian<std::uint64_t>(bytes), load_big_endian<std::uint64_t>(bytes, sizeof place),
            load_big_endian<std::uint64_t>(bytes, 2 * sizeof place)};
  }
};

// Nothing says where the next sound entry begins after a bad one, so each place is tried for a header that names it.
Result<std::uint64_t> next_header(const FileReader& file, std::uint64_t from) {
  constexpr std::size_t window_bytes = 64 * limits::kib;
  for (std::string window; from + header_bytes <= file.size(); from += window_bytes) {
    TRY(file.read(from, window_bytes + header_bytes, window));
    for (std::size_t at = 0; at + header_bytes <= window.size(); ++at) {
      if (load_big_endian<std::uint64_t>(window, at) == from + at) return from + at;
    }
  }
  return file.size();
}

// Whether the bytes from `place` to the end of the file, which are no sound entry, can be a write that a power cut
// tore. That leaves fewer bytes than the header says, or sectors of zeros.
Result<bool> is_torn(const FileReader& file, std::uint64_t place) {
  std::string rest;
  TRY(file.read(place, file.size() - place, rest));
  if (rest.size() < header_bytes) return true;
  const EntryHeader header = EntryHeader::at_start_of(rest);
  const std::string_view entry = std::string_view(rest).substr(header_bytes);
  const auto is_whole_at = [&](std::size_t length) {
    return hash64(entry.substr(0, length), place + 1) == header.hash;
  };
  // If so, only its header is wrong.
  if (is_whole_at(header.length)) return false;
  for (std::size_t zeros = 0, filled = entry.find_last_not_of('\0') + 1; zeros <= last_zeros_max; ++zeros) {
    if (is_whole_at(filled + zeros)) return false;
  }
  return header.length > entry.size() || has_blank_sector({rest.data(), header_bytes + header.length}, place);
}

}  // namespace

fs::path FileJournal::path_of(JournalSegment segment) const {
  return folder_ / fmt::format("{}-{}{}", segment.lane, segment.number, extension);
}

Result<SyncedFile*> FileJournal::file_of(JournalSegment segment) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = files_.find(segment); found != files_.end()) return &found->second;
  TRY_ASSIGN(SyncedFile file, SyncedFile::create(path_of(segment)));
  return &files_.emplace(segment, std::move(file)).first->second;
}

Status FileJournal::append(JournalSegment segment, std::string_view entry) {
  TRY(commits_.status());
  const Stopwatch::Lap lap(syncs_, entry.size());
  Status appended = write(segment, entry);
  if (!appended) commits_.fail(appended.error());
  return appended;
}

Status FileJournal::write(JournalSegment segment, std::string_view entry) {
  TRY_ASSIGN(SyncedFile* const file, file_of(segment));
  std::string header;
  for (const std::uint64_t word : {file->size(), std::uint64_t{entry.size()}, hash64(entry, file->size() + 1)}) {
    append_big_endian(header, word);
  }
  TRY(file->append(header, entry));
  disk_.journal_bytes += header.size() + entry.size();
  disk_.note_written(header.size() + entry.size());
  return ok;
}

Result<std::vector<JournalSegment>> FileJournal::list() {
  std::vector<JournalSegment> segments;
  std::error_code failure;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_, failure)) {
    JournalSegment segment;
    char dash = 0;
    std::istringstream(file.path().filename()) >> segment.lane >> dash >> segment.number;
    if (file.path() == path_of(segment)) segments.push_back(segment);
  }
  if (failure) return error(Errc::storage, "cannot read the folder {}: {}", folder_.string(), failure.message());
  std::ranges::sort(segments);
  return segments;
}

// An entry that a power cut tore was never acknowledged, and is the last. Any other that is bad is damage.
Status FileJournal::read(JournalSegment segment, const std::function<Status(std::string_view entry)>& take) {
  const fs::path path = path_of(segment);
  TRY_ASSIGN(const FileReader file, FileReader::open(path, salvaged_ ? BadPages::blank : BadPages::fail));
  const Error damage = error(Errc::corrupt, "the journal file {} is damaged: checksum mismatch", path.string());
  std::uint64_t sound_to = 0;
  std::string bytes;
  for (std::uint64_t place = 0; place + header_bytes <= file.size();) {
    TRY(file.read(place, header_bytes, bytes));
    const EntryHeader header = EntryHeader::at_start_of(bytes);
    const bool fits = header.place == place && header.length <= file.size() - place - header_bytes;
    if (fits) TRY(file.read(place + header_bytes, header.length, bytes));
    if (!fits || hash64(bytes, place + 1) != header.hash) {
      TRY_ASSIGN(place, next_header(file, place + 1));
      continue;
    }
    if (place != sound_to && !salvaged_) return damage;
    TRY(take(bytes));
    place += header_bytes + header.length;
    sound_to = place;
  }
  if (salvaged_) return ok;
  TRY_ASSIGN(const bool torn, is_torn(file, sound_to));
  return torn ? Status(ok) : damage;
}

Status FileJournal::remove(JournalSegment segment) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto file = files_.extract(segment)) disk_.journal_bytes -= file.mapped().size();
  }
  std::error_code failure;
  fs::remove(path_of(segment), failure);
  if (failure) return error(Errc::storage, "cannot remove {}: {}", path_of(segment).string(), failure.message());
  return sync_folder(folder_);
}

}  // namespace dendro
