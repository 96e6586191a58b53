#pragma once

#include "tools/cli/signals.h"
#include "tools/sensors/watched_files.h"

namespace dendro {

// Keeps loading what is new in some folders. It looks at them in turns, which also works where they are mounted from
// another machine.
class FolderWatch {
 public:
  struct Setup {
    std::vector<std::string> paths;
    std::vector<std::string> excluded;
    std::filesystem::path state;
    std::function<Result<Answers>()> fetch_answers;
    std::function<LoadedFile(Input&)> load;
    std::function<void(LoadedFile)> tell;
  };

  explicit FolderWatch(Setup setup) : setup_(std::move(setup)), files_(load_watched(setup_.state)) {}
  // Until one of the signals comes.
  Status run(const Signals& stop);

 private:
  Status take_turn(const Signals& stop);
  void follow_renames(const std::map<std::string, FileLook>& looks);
  bool is_quiet(const std::string& path, const FileLook& look) const;
  // Fails if the cluster does.
  Status load(const FoundFile& found, const FileLook& look, const Answers& answers, WatchedFile& file);

  Setup setup_;
  WatchedFiles files_;
  std::map<std::string, std::chrono::steady_clock::time_point> changed_at_;  // Of those that have not settled.
  std::uint64_t profiles_ = 0;
  bool has_changes_ = false;
  bool stopped_ = false;
};

}  // namespace dendro
