#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>

#include "storage/engine/disk_watch.h"
#include "storage/engine/group_commit.h"
#include "storage/engine/journal.h"
#include "storage/engine/stopwatch.h"
#include "storage/engine/synced_file.h"

namespace dendro {

// A file for each segment, in one folder. See docs/formats.md.
class FileJournal final : public Journal {
 public:
  static constexpr const char* extension = ".tails";

  // All that it is given by reference must outlast it.
  FileJournal(std::filesystem::path folder, const std::atomic<bool>& salvaged, GroupCommit& commits, DiskWatch& disk,
              Stopwatch& syncs)
      : folder_(std::move(folder)), salvaged_(salvaged), commits_(commits), disk_(disk), syncs_(syncs) {}

  Status append(JournalSegment segment, std::string_view entry) override;
  Result<std::vector<JournalSegment>> list() override;
  Status read(JournalSegment segment, const std::function<Status(std::string_view entry)>& take) override;
  Status remove(JournalSegment segment) override;

 private:
  std::filesystem::path path_of(JournalSegment segment) const;
  Result<SyncedFile*> file_of(JournalSegment segment);
  Status write(JournalSegment segment, std::string_view entry);

  std::filesystem::path folder_;
  const std::atomic<bool>& salvaged_;
  GroupCommit& commits_;
  DiskWatch& disk_;
  Stopwatch& syncs_;
  std::mutex mutex_;
  std::map<JournalSegment, SyncedFile> files_;
};

}  // namespace dendro
