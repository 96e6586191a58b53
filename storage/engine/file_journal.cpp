#include "storage/engine/file_journal.h"

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>

#include "base/bytes.h"
#include "base/hash.h"

namespace dendro {
namespace {

namespace fs = std::filesystem;

// Before each entry: this header's own place in the file, and the entry's length and hash.
constexpr std::size_t header_bytes = 3 * sizeof(std::uint64_t);

// Reads a file from its start to its end, and holds little of it.
class EntryReader {
 public:
  EntryReader(const fs::path& path, std::uint64_t size) : file_(path, std::ios::binary), size_(size) {}

  // The next entry that is sound, or nothing at the end. The view lasts until the next call.
  std::optional<std::string_view> next() {
    while (at_ + header_bytes <= size_ && file_) {
      if (read_entry()) {
        at_ += header_bytes + entry_.size();
        header_.clear();
        return entry_;
      }
      // Nothing says where the next sound entry begins, so each byte is tried.
      ++at_;
      header_.erase(0, 1);
      passed_over_ = true;
    }
    return std::nullopt;
  }
  bool passed_over() const { return passed_over_; }
  bool failed() const { return !file_; }

 private:
  // True if a sound entry begins at at_. If not, the file is left just after the header.
  bool read_entry() {
    const std::size_t known = header_.size();
    header_.resize(header_bytes);
    file_.read(&header_[known], static_cast<std::streamsize>(header_bytes - known));
    const std::uint64_t place = word(0);
    const std::uint64_t length = word(1);
    if (place != at_ || length > size_ - at_ - header_bytes) return false;
    entry_.resize(length);
    file_.read(entry_.data(), std::ssize(entry_));
    if (hash64(entry_, at_ + 1) == word(2)) return true;
    file_.seekg(static_cast<std::streamoff>(at_ + header_bytes));
    return false;
  }

  std::uint64_t word(std::size_t index) const {
    return load_big_endian<std::uint64_t>(header_, index * sizeof(std::uint64_t));
  }

  std::ifstream file_;
  std::uint64_t size_;
  std::uint64_t at_ = 0;
  std::string header_;  // The bytes from at_ on that have been read.
  std::string entry_;
  bool passed_over_ = false;
};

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
  TRY_ASSIGN(SyncedFile* const file, file_of(segment));
  std::string header;
  for (const std::uint64_t word : {file->size(), std::uint64_t{entry.size()}, hash64(entry, file->size() + 1)}) {
    append_big_endian(header, word);
  }
  return file->append(header, entry);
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

// A bad entry at the end was torn by a power cut, and never acknowledged. One with a sound one after it is damage.
Status FileJournal::read(JournalSegment segment, const std::function<Status(std::string_view entry)>& take) {
  const fs::path path = path_of(segment);
  std::error_code failure;
  EntryReader reader(path, fs::file_size(path, failure));
  while (const auto entry = failure ? std::nullopt : reader.next()) {
    if (reader.passed_over() && !salvaged_) {
      return error(Errc::corrupt, "the journal file {} is damaged: checksum mismatch", path.string());
    }
    TRY(take(*entry));
  }
  if (failure || reader.failed()) return error(Errc::storage, "cannot read {}: {}", path.string(), system_message());
  return ok;
}

Status FileJournal::remove(JournalSegment segment) {
  {
    const std::scoped_lock lock(mutex_);
    files_.erase(segment);
  }
  std::error_code failure;
  fs::remove(path_of(segment), failure);
  if (failure) return error(Errc::storage, "cannot remove {}: {}", path_of(segment).string(), failure.message());
  return sync_folder(folder_);
}

}  // namespace dendro
