#include "tools/sensors/inputs.h"

#include <algorithm>
#include <filesystem>

#include "formats/input/bytes/file_kinds.h"

namespace dendro {
namespace {

void add_tree(const std::filesystem::path& folder, const std::vector<std::string>& excluded,
              std::vector<FoundFile>& found) {
  std::error_code failure;
  std::vector<std::filesystem::directory_entry> entries;
  for (std::filesystem::directory_iterator next(folder, failure), end; !failure && next != end; next.increment(failure))
    entries.push_back(*next);
  if (failure) found.push_back({folder, true, error(Errc::invalid, "cannot be listed: {}", failure.message())});
  std::sort(entries.begin(), entries.end());
  for (const std::filesystem::directory_entry& entry : entries) {
    const auto excludes = [&](const std::string& pattern) {
      return match_path(pattern, entry.path().native()).has_value();
    };
    if (is_hidden_name(entry.path().filename().native()) || std::ranges::any_of(excluded, excludes)) continue;
    if (entry.is_regular_file(failure)) {
      found.push_back({entry.path(), true});
    } else if (entry.is_directory(failure) && !entry.is_symlink(failure)) {
      add_tree(entry.path(), excluded, found);
    }
  }
}

// A pattern may name the folder that the command runs in.
std::string whole_path(const std::string& path) {
  std::error_code failure;
  return path == "-" ? "" : std::filesystem::absolute(path, failure).lexically_normal().native();
}

Result<Answers::ForFile> answers_for(InputFile& file, const std::string& path, const Answers& answers,
                                     const std::string& usual) {
  TRY_ASSIGN(const std::string_view head,
             file.peek(answers.chooses_by_header() ? profile_head_bytes : file_kind_bytes));
  return answers.for_file(path, head, usual);
}

bool visit_part(const Input& whole, const InputPart& part, bool has_others, const Answers& answers,
                const InputVisitor& visit) {
  Input input{fmt::format("{}: {}", whole.name, part.name()), whole.path, whole.is_one_of_many || has_others};
  auto file = InputFile::of_part(part);
  auto found =
      file ? answers_for(*file, part.path_in(whole_path(whole.path)), answers, whole.answers.profile) : file.error();
  input.file = found ? Result<InputFile*>(&*file) : found.error();
  if (found) input.answers = {part.adapt(std::move(found->options)), found->profile};
  if (!found) input.open = whole.open;
  return visit(input);
}

}  // namespace

std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::vector<std::string>& excluded) {
  std::vector<FoundFile> found;
  for (const std::string& path : paths) {
    if (std::error_code absent; path != "-" && std::filesystem::is_directory(path, absent)) {
      add_tree(path, excluded, found);
    } else {
      found.push_back({path});
    }
  }
  return found;
}

bool visit_inputs(const FoundFile& found, Result<InputFile*> file, const Answers& answers, const InputVisitor& visit) {
  Input input{found.path == "-" ? "standard input" : found.path, found.path, found.is_in_folder, std::move(file)};
  if (found.failure) input.file = *found.failure;
  if (!input.file) return visit(input);
  InputFile& opened = **input.file;
  // The serial of an archive may be in the paths of its parts.
  auto answered =
      answers_for(opened, whole_path(found.first_path.empty() ? found.path : found.first_path), answers, {});
  if (answered) input.answers = std::move(*answered);
  const auto parts = opened.parts(input.answers.options, input.open);
  if (!parts || (parts->empty() && !answered)) input.file = parts ? answered.error() : parts.error();
  if (!parts || parts->empty()) return visit(input);
  return std::ranges::all_of(
      *parts, [&](const InputPart& part) { return visit_part(input, part, parts->size() > 1, answers, visit); });
}

Result<InputFile> FilePasses::open(std::size_t index) {
  if (auto kept = kept_.extract(index)) {
    TRY(kept.mapped().rewind());
    return std::move(kept.mapped());
  }
  auto file = InputFile::open(files_[index].path, twice_);
  if (index == sizes_.size()) sizes_.push_back(file ? file->size() : 0);
  if (file && file->size() < sizes_[index]) return error(Errc::conflict, "has become shorter since it was checked");
  if (file && twice_ && sizes_[index] > 0) file->choose_range(0, sizes_[index]);
  if (file) file->pause_when_slow(stop_);
  return file;
}

void FilePasses::visit(const InputVisitor& visitor) {
  for (std::size_t index = 0; index < files_.size(); ++index) {
    auto file = open(index);
    if (!visit_inputs(files_[index], file ? Result<InputFile*>(&*file) : file.error(), answers_, visitor)) return;
    if (file && twice_ && (file->is_pipe() || files_[index].path == "-")) kept_.emplace(index, std::move(*file));
  }
}

}  // namespace dendro
