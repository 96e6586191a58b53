#include "tools/cli/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "formats/input/bytes/file_kinds.h"
#include "formats/input/threaded_read.h"

namespace dendro {
namespace {

constexpr std::chrono::milliseconds pause_interval{400};

Error cannot(const char* what) { return error(Errc::invalid, "cannot be {}: {}", what, std::strerror(errno)); }

}  // namespace

Result<InputFile> InputFile::open(const std::string& path, bool twice) {
  InputFile input;
  input.file_ = Descriptor(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!input.file_ || fstat(input.file_.get(), &status) != 0) return cannot("read");
  input.is_pipe_ = !S_ISREG(status.st_mode);
  if (!input.is_pipe_) {
    input.size_ = status.st_size;
    input.start_ = lseek(input.file_.get(), 0, SEEK_CUR);
  } else if (twice) {
    input.copy_.reset(std::tmpfile());
    if (!input.copy_) return cannot("kept in a temporary file");
  }
  return input;
}

Result<InputFile> InputFile::of_part(const InputPart& part) {
  InputFile input;
  input.open_part_ = part.open;
  TRY_ASSIGN(input.part_, part.open());
  return input;
}

// A fast pipe is left to fill large chunks.
bool InputFile::pauses() {
  while (true) {
    const auto now = std::chrono::steady_clock::now();
    const std::uint64_t unshipped = read_ - read_at_pause_;
    if (unshipped == 0) next_pause_ = now + pause_interval;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(next_pause_ - now);
    if (left.count() <= 0 && unshipped < limits::layout_bytes) {
      read_at_pause_ = read_;
      return true;
    }
    if (left.count() <= 0) {
      read_at_pause_ = read_ - 1;
      next_pause_ = now + pause_interval;
      continue;
    }
    std::array<pollfd, 2> waited{{{file_.get(), POLLIN, 0}, {stop_, POLLIN, 0}}};
    const bool is_ready = poll(waited.data(), waited.size(), static_cast<int>(left.count())) > 0;
    if (waited[1].revents != 0 && !std::exchange(was_stopped_, true)) {
      int waiting = 0;
      ioctl(file_.get(), FIONREAD, &waiting);
      limit_ = read_ + static_cast<std::uint64_t>(waiting);
    }
    if (is_ready) return false;
  }
}

Result<std::size_t> InputFile::read_fresh(std::span<char> buffer) {
  if (part_) return part_(buffer);
  if (is_pipe_ && stop_ >= 0 && pauses()) return source_pauses;
  const std::size_t wanted = std::min(buffer.size(), limit_ - read_);
  const ssize_t got = wanted == 0 ? 0 : TEMP_FAILURE_RETRY(::read(file_.get(), buffer.data(), wanted));
  if (got < 0) return cannot("read");
  const auto count = static_cast<std::size_t>(got);
  if (copy_ && std::fwrite(buffer.data(), 1, count, copy_.get()) != count) return cannot("kept in a temporary file");
  read_ += count;
  return count;
}

Result<std::size_t> InputFile::read(std::span<char> buffer) {
  if (peeked_.empty()) return read_fresh(buffer);
  const std::size_t count = peeked_.copy(buffer.data(), buffer.size());
  peeked_.erase(0, count);
  return count;
}

Result<std::string_view> InputFile::peek(std::size_t enough) {
  std::vector<char> buffer(enough);
  while (peeked_.size() < enough) {
    TRY_ASSIGN(const std::size_t count, read_fresh(buffer));
    if (count == source_pauses) read_at_pause_ = 0;
    if (count == 0 || count == source_pauses) break;
    peeked_.append(buffer.data(), count);
  }
  return std::string_view(peeked_);
}

Result<std::vector<InputPart>> InputFile::parts(const ReadOptions& options, std::vector<OpenQuestion>& open) {
  TRY_ASSIGN(const std::string_view head, peek(file_kind_bytes));
  if (!is_zip(head)) return std::vector<InputPart>();
  if (size_ > limits::whole_file_bytes)
    return error(Errc::too_large, "an archive or a workbook may have at most {} bytes: unpack it",
                 limits::whole_file_bytes);
  stop_ = -1;
  const ByteSource source = [this](std::span<char> buffer) { return read(buffer); };
  TRY_ASSIGN(std::string bytes, read_whole(source, limits::whole_file_bytes, "the archive", size_));
  const auto whole = std::make_shared<const std::string>(std::move(bytes));
  return parts_of_archive(*whole, whole, options, open);
}

Status InputFile::rewind() {
  peeked_.clear();
  if (open_part_) {
    TRY_ASSIGN(part_, open_part_());
    return ok;
  }
  if (const File copy = std::move(copy_)) {
    if (std::fflush(copy.get()) != 0) return cannot("kept in a temporary file");
    file_ = Descriptor(dup(fileno(copy.get())));
    is_pipe_ = false;
  }
  limit_ = std::exchange(read_, 0);
  if (lseek(file_.get(), start_, SEEK_SET) < 0) return cannot("read again");
  return ok;
}

void InputFile::choose_range(std::uint64_t from, std::uint64_t to) {
  start_ = lseek(file_.get(), static_cast<off_t>(from), SEEK_CUR);
  size_ = limit_ = to - from;
}

}  // namespace dendro
