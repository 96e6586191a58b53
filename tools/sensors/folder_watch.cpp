#include "tools/sensors/folder_watch.h"

#include "base/hash.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

constexpr std::chrono::milliseconds turn_interval{500};
// For so long after a change, a file that ends oddly is taken to be still arriving.
constexpr std::chrono::seconds quiet_time{3};

}  // namespace

Status FolderWatch::run(const Signals& stop) {
  TRY(save_watched(setup_.state, files_));
  std::string failure;
  while (!stopped_) {
    const Status taken = take_turn(stop);
    if (std::exchange(has_changes_, false)) TRY(save_watched(setup_.state, files_));
    if (!taken && failure.empty())
      remark(printable(fmt::format("dendro: {}. It is tried until it works", taken.error().message)));
    if (taken && !failure.empty()) remark("The cluster answers again");
    failure = taken ? "" : taken.error().message;
    // A large tree takes long to look at.
    stopped_ = stopped_ || stop.wait_for(turn_interval + files_.size() * std::chrono::microseconds(100)) > 0;
  }
  return ok;
}

// A file that is rotated keeps its place under its new name.
void FolderWatch::follow_renames(const std::map<std::string, FileLook>& looks) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, WatchedFile> moved;
  for (auto next = files_.begin(); next != files_.end();) {
    const auto now = looks.find(next->first);
    const FileLook& before = next->second.look;
    if (now != looks.end() && now->second.inode == before.inode) {
      ++next;
      continue;
    }
    moved.emplace(std::pair(before.device, before.inode), next->second);
    next->second.first_path.clear();
    has_changes_ = true;
    changed_at_.erase(next->first);
    // An upload may put a longer copy in its place.
    next = now == looks.end() ? files_.erase(next) : std::next(next);
  }
  for (const auto& [path, look] : looks) {
    const auto found = moved.find({look.device, look.inode});
    // The inode of a file that was deleted may be used again.
    if (found != moved.end() && found->second.look.created == look.created &&
        (found->second.look == look || found->second.bookmark.holds_in(path))) {
      WatchedFile& file = files_[path] = found->second;
      // One that could not be read may have been renamed to mend that.
      if (file.bookmark.offset == 0 && file.profiles != 0) file = {};
    }
  }
}

bool FolderWatch::is_quiet(const std::string& path, const FileLook& look) const {
  if (std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(look.modified) > 20 * quiet_time)
    return true;
  const auto changed = changed_at_.find(path);
  return changed != changed_at_.end() && std::chrono::steady_clock::now() - changed->second >= quiet_time;
}

Status FolderWatch::take_turn(const Signals& stop) {
  const std::vector<FoundFile> found = find_files(setup_.paths, setup_.excluded);
  std::map<std::string, FileLook> looks;
  for (const FoundFile& each : found) {
    if (const auto look = FileLook::of(each.path)) looks.emplace(each.path, *look);
  }
  follow_renames(looks);
  std::optional<Answers> answers;
  for (const FoundFile& each : found) {
    const auto look = looks.find(each.path);
    if (look == looks.end() || look->second.size == 0) continue;
    WatchedFile& file = files_[each.path];
    const bool has_changed = file.look != look->second;
    if (has_changed || (!file.is_settled && !changed_at_.contains(each.path)))
      changed_at_[each.path] = std::chrono::steady_clock::now();
    const bool is_due = has_changed || (!file.is_settled && is_quiet(each.path, look->second));
    if (!is_due && file.profiles == 0) continue;
    if (!answers) {
      TRY_ASSIGN(answers, setup_.fetch_answers());
      profiles_ = hash64(encode(answers->profiles())) | 1U;
    }
    if (!is_due && file.profiles == profiles_) continue;
    if (stopped_ = stop.wait_for({}) > 0; stopped_) break;
    TRY(load(each, look->second, *answers, file));
  }
  return ok;
}

Status FolderWatch::load(const FoundFile& found, const FileLook& look, const Answers& answers, WatchedFile& file) {
  const bool quiet = is_quiet(found.path, look);
  const bool is_edited = look.size == file.look.size && look.modified != file.look.modified;
  const bool may_be_mended = file.profiles != 0 && file.profiles != profiles_;
  const Bookmark from =
      !is_edited && !may_be_mended && look.size >= file.bookmark.offset && file.bookmark.holds_in(found.path)
          ? file.bookmark
          : Bookmark();
  auto opened = InputFile::open(found.path, false);
  if (opened) opened->choose_range(from.offset, look.size);
  FoundFile known = found;
  known.first_path = file.first_path.empty() ? found.path : file.first_path;
  WatchedFile after{look, from, known.first_path, may_be_mended || from.offset == 0 ? 0 : file.profiles, true};
  Status outcome = ok;
  const auto visit = [&](Input& input) {
    ReadOptions& options = input.answers.options;
    if (from.offset > 0) from.apply_to(options);
    const bool leaves_last_line = !quiet || options.growing;
    options.growing = leaves_last_line;
    LoadedFile loaded = setup_.load(input);
    if (loaded.cluster_failed) outcome = loaded.done;
    const Bookmark next = loaded.sequel ? Bookmark::after_lines(found.path, look.size, *loaded.sequel) : Bookmark();
    // A last line without an end is read again when it has one.
    if (next.offset == look.size || (next.offset > 0 && leaves_last_line)) after.bookmark = next;
    after.is_settled = after.is_settled && (quiet || (loaded.done && next.offset == look.size));

    if (!loaded.is_passed_over() && (!loaded.done || loaded.report.rejected > 0)) after.profiles = profiles_;
    if (outcome && (quiet || loaded.done)) setup_.tell(std::move(loaded));
    return static_cast<bool>(outcome);
  };
  visit_inputs(known, opened ? Result<InputFile*>(&*opened) : opened.error(), answers, visit);
  TRY(outcome);
  if (after.is_settled) changed_at_.erase(found.path);
  file = std::move(after);
  has_changes_ = true;
  return ok;
}

}  // namespace dendro
