// What `dendro ingest` reads: files, those in folders, and the parts of archives, each with its options.
#pragma once

#include <map>

#include "formats/input/answers.h"
#include "tools/cli/input_file.h"

namespace dendro {

struct FoundFile {
  std::string path;
  bool is_in_folder = false;
  std::optional<Error> failure;  // Of a folder that cannot be listed.
  std::string first_path;        // If it has been renamed: the path that chooses its options.
};

// The paths in their order, with each folder's tree in the order of its names. In folders, it passes over hidden and
// `excluded` files, and does not follow links to folders.
std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::vector<std::string>& excluded);

struct Input {
  std::string name;  // For messages.
  std::string path;  // Of the file that it is, or is in.
  bool is_one_of_many = false;
  Result<InputFile*> file = nullptr;  // Or why it cannot be read.
  Answers::ForFile answers;
  std::vector<OpenQuestion> open;
};
// Returns whether to go on.
using InputVisitor = std::function<bool(Input&)>;

// Visits the file, or each of its parts.
bool visit_inputs(const FoundFile& found, Result<InputFile*> file, const Answers& answers, const InputVisitor& visit);

// Goes through files, perhaps twice. They then end where they ended the first time, even if they have grown.
class FilePasses {
 public:
  // `stop` is as for InputFile::pause_when_slow(), or negative.
  FilePasses(const std::vector<FoundFile>& files, const Answers& answers, bool twice, int stop)
      : files_(files), answers_(answers), twice_(twice), stop_(stop) {}
  void visit(const InputVisitor& visitor);

 private:
  Result<InputFile> open(std::size_t index);

  const std::vector<FoundFile>& files_;
  const Answers& answers_;
  bool twice_;
  int stop_;
  std::vector<std::uint64_t> sizes_;
  std::map<std::size_t, InputFile> kept_;  // Only what cannot be opened again, as there may be thousands of files.
};

}  // namespace dendro
