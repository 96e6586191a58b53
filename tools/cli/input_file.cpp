#include "tools/cli/input_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace dendro {
namespace {

Error cannot(const char* what) { return error(Errc::invalid, "cannot be {}: {}", what, std::strerror(errno)); }

}  // namespace

Result<InputFile> InputFile::open(const std::string& path, bool twice) {
  InputFile input(File(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"), std::fclose));
  struct stat status {};
  if (!input.file_ || fstat(fileno(input.file_.get()), &status) != 0) return cannot("read");
  if (S_ISREG(status.st_mode)) {
    input.size_ = status.st_size;
    input.start_ = ftello(input.file_.get());
  } else if (twice) {
    input.copy_.reset(std::tmpfile());
    if (!input.copy_) return cannot("kept in a temporary file");
  }
  return input;
}

Result<std::size_t> InputFile::read(std::span<char> buffer) {
  const std::size_t count = std::fread(buffer.data(), 1, std::min(buffer.size(), limit_ - read_), file_.get());
  if (std::ferror(file_.get()) != 0) return cannot("read");
  if (copy_ && std::fwrite(buffer.data(), 1, count, copy_.get()) != count) return cannot("kept in a temporary file");
  read_ += count;
  return count;
}

Status InputFile::rewind() {
  if (copy_) file_ = std::move(copy_);
  limit_ = std::exchange(read_, 0);
  if (fseeko(file_.get(), start_, SEEK_SET) != 0) return cannot("read again");
  return ok;
}

}  // namespace dendro
