#include "tools/cli/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "storage/engine/synced_file.h"
#include "tools/cli/terminal.h"

namespace dendro {

namespace fs = std::filesystem;

Error cannot(std::string_view verb, const std::string& name) {
  return error(Errc::storage, "cannot {} {}: {}", verb, printable(name), system_message());
}

Status write_all(int file, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return cannot("write", name);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return ok;
}

PendingFile::~PendingFile() {
  if (file_) unlink(partial_.c_str());
}

Status PendingFile::create(const std::string& path, bool overwrite) {
  path_ = path;
  std::error_code absent;
  if (const fs::file_status status = fs::status(path, absent); fs::exists(status)) {
    if (!fs::is_regular_file(status)) {
      return error(Errc::conflict, "{} is not a plain file; name one, or give - for standard output", printable(path));
    }
    if (!overwrite && fs::file_size(path, absent) != 0) {
      return error(Errc::conflict, "{} exists; give --overwrite to replace it", printable(path));
    }
    if (const fs::path target = fs::canonical(path, absent); !absent) path_ = target;
  }
  partial_ = path_ + ".partial-XXXXXX";
  file_ = Descriptor(mkostemp(partial_.data(), O_CLOEXEC));
  return file_ ? Status(ok) : cannot("create", path_);
}

// The disk starts on it at once. Left to the final sync, it would hold up a node that shares the disk.
Status PendingFile::write(std::string_view bytes) {
  TRY(write_all(file_.get(), bytes, path_));
  sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return ok;
}

Status PendingFile::publish(bool public_to_read) {
  if ((public_to_read && fchmod(file_.get(), 0644) != 0) || fsync(file_.get()) != 0 ||
      rename(partial_.c_str(), path_.c_str()) != 0) {
    return cannot("write", path_);
  }
  file_ = Descriptor();
  return sync_folder(fs::path(path_).parent_path() / ".");
}

}  // namespace dendro
