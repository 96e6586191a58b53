#include "storage/engine/leveldb_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <optional>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "base/hash.h"
#include "base/limits.h"

namespace dendro {
namespace {

// A frame's place in the file, a hash of all that follows in it, its place in LevelDB's log, and its length.
constexpr std::size_t header_bytes = 4 * sizeof(std::uint64_t);
constexpr std::size_t hashed_from = 2 * sizeof(std::uint64_t);
constexpr std::size_t filled_bytes = 512 * limits::kib;
constexpr std::size_t large_frame_bytes = filled_bytes / 8;  // Filling ahead would cost more than it saves.
constexpr std::size_t kept_buffer_bytes = 8 * limits::mib;

class FrameWriter final : public leveldb::WritableFile {
 public:
  FrameWriter(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;
  ~FrameWriter() override { Close(); }

  leveldb::Status Append(const leveldb::Slice& bytes) override {
    frame_.append(bytes.data(), bytes.size());
    return leveldb::Status::OK();
  }
  leveldb::Status Flush() override { return leveldb::Status::OK(); }

  leveldb::Status Sync() override {
    sound_ = sound_ && write_frame(filled_bytes) && fdatasync(file_.get()) == 0;
    return sound_ ? leveldb::Status::OK() : leveldb::Status::IOError(path_, system_message());
  }

  // Ends with an empty frame, so that damage to the one before will show.
  leveldb::Status Close() override {
    frame_.resize(header_bytes);
    const bool ended =
        !std::exchange(sound_, false) || (write_frame(0) && ftruncate(file_.get(), static_cast<off_t>(written_)) == 0);
    return ended ? leveldb::Status::OK() : leveldb::Status::IOError(path_, system_message());
  }

 private:
  bool write_frame(std::size_t fill) {
    const std::uint64_t size = frame_.size();
    store_big_endian(store_big_endian(&frame_[hashed_from], logged_), size - header_bytes);
    store_big_endian(store_big_endian(frame_.data(), written_), hash64(std::string_view(frame_).substr(hashed_from)));
    if (written_ + size > file_bytes_ && size < large_frame_bytes) frame_.append(fill, '\0');
    for (std::size_t done = 0; done < frame_.size();) {
      const ssize_t more =
          pwrite(file_.get(), &frame_[done], frame_.size() - done, static_cast<off_t>(written_ + done));
      if (more <= 0) return false;
      done += more;
    }
    file_bytes_ = std::max<std::uint64_t>(file_bytes_, written_ + frame_.size());
    written_ += size;
    logged_ += size - header_bytes;
    frame_.resize(header_bytes);
    if (frame_.capacity() > kept_buffer_bytes) frame_.shrink_to_fit();
    return true;
  }

  std::string path_;
  Descriptor file_;
  std::string frame_ = std::string(header_bytes, '\0');
  std::uint64_t logged_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t file_bytes_ = 0;
  bool sound_ = true;  // Until it fails or is closed.
};

struct Frame {
  std::uint64_t logged = 0;
  std::string_view bytes;
};

// Requires room for a header.
std::optional<Frame> frame_at(std::string_view file, std::size_t at) {
  const auto word = [&](std::size_t index) { return load_big_endian<std::uint64_t>(file, at + 8 * index); };
  if (word(0) != at || word(3) > file.size() - at - header_bytes ||
      word(1) != hash64(file.substr(at + hashed_from, header_bytes - hashed_from + word(3)))) {
    return std::nullopt;
  }
  return Frame{std::min<std::uint64_t>(word(2), at), file.substr(at + header_bytes, word(3))};
}

class FrameReader final : public leveldb::SequentialFile {
 public:
  explicit FrameReader(std::string log) : log_(std::move(log)) {}

  leveldb::Status Read(std::size_t size, leveldb::Slice* result, char* /*scratch*/) override {
    *result = leveldb::Slice(unread_.data(), std::min(size, unread_.size()));
    return Skip(size);
  }
  leveldb::Status Skip(std::uint64_t size) override {
    unread_.remove_prefix(std::min<std::size_t>(size, unread_.size()));
    return leveldb::Status::OK();
  }

 private:
  std::string log_;
  std::string_view unread_ = log_;
};

}  // namespace

leveldb::Status create_log(const std::string& path, leveldb::WritableFile** log) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  *log = nullptr;
  if (!file) return leveldb::Status::IOError(path, system_message());
  *log = new FrameWriter(path, std::move(file));
  return leveldb::Status::OK();
}

leveldb::Status open_log(const std::string& path, OnDamage on_damage, leveldb::SequentialFile** log) {
  *log = nullptr;
  std::string file;
  if (leveldb::Status read = ReadFileToString(leveldb::Env::Default(), path, &file); !read.ok()) return read;
  std::size_t logged = 0;  // The log is gathered at the front of the same memory.
  for (std::size_t at = 0, expected = 0; at + header_bytes <= file.size();) {
    const auto frame = frame_at(file, at);
    if (!frame) {
      ++at;
      continue;
    }
    if (at != expected && on_damage == OnDamage::fail) return leveldb::Status::Corruption(path, "checksum mismatch");
    while (logged < frame->logged) file[logged++] = '\1';
    std::memmove(&file[logged], frame->bytes.data(), frame->bytes.size());
    logged += frame->bytes.size();
    expected = at += header_bytes + frame->bytes.size();
  }
  file.resize(logged);
  *log = new FrameReader(std::move(file));
  return leveldb::Status::OK();
}

}  // namespace dendro
