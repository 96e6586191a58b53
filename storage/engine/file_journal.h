#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>

#include "storage/engine/journal.h"
#include "storage/engine/synced_file.h"

namespace dendro {

// A file for each log, in one folder. See docs/formats.md.
class FileJournal final : public Journal {
 public:
  static constexpr const char* extension = ".tails";

  // `salvaged` must outlast it.
  FileJournal(std::filesystem::path folder, const std::atomic<bool>& salvaged)
      : folder_(std::move(folder)), salvaged_(salvaged) {}

  Status append(LogName log, std::string_view entry) override;
  Result<std::vector<LogName>> list() override;
  Status read(LogName log, const std::function<Status(std::string_view entry)>& take) override;
  Status remove(LogName log) override;

 private:
  std::filesystem::path path_of(LogName log) const;
  Result<SyncedFile*> file_of(LogName log);

  std::filesystem::path folder_;
  const std::atomic<bool>& salvaged_;
  std::mutex mutex_;
  std::map<LogName, SyncedFile> files_;
};

}  // namespace dendro
