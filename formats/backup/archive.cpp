#include "formats/backup/archive.h"

#include <zstd.h>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/limits_service.h"

namespace dendro {
namespace {

constexpr std::string_view magic = "DENDROBK";
constexpr char head_block = 'H';
constexpr char records_block = 'R';
constexpr char end_block = 'E';
constexpr std::size_t prefix_bytes = 1 + sizeof(std::uint32_t);  // A block's type and length.
constexpr int compression_level = 1;

Result<std::string> decompress(std::string_view frame) {
  // Its codes for an unknown size and for an error are above the limit too.
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > limits::backup_block_bytes) return error(Errc::corrupt, "a block is of no size that a backup has");
  std::string content(size, '\0');
  if (ZSTD_decompress(content.data(), size, frame.data(), frame.size()) != size) {
    return error(Errc::corrupt, "a block does not decompress");
  }
  return content;
}

}  // namespace

void BackupWriter::append_block(std::string& out, char type, std::string_view content) {
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  const std::size_t size = ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), compression_level);
  INVARIANT(ZSTD_isError(size) == 0);
  const std::size_t start = out.size();
  out.push_back(type);
  append_big_endian(out, static_cast<std::uint32_t>(size));
  out.append(frame, 0, size);
  checksum_ = hash64(std::string_view(out).substr(start), checksum_);
  append_big_endian(out, checksum_);
}

std::string BackupWriter::begin(const BackupHead& head) {
  std::string out(magic);
  append_big_endian(out, head.level);
  append_block(out, head_block, encode(head));
  return out;
}

std::string BackupWriter::add(std::span<const BackupRecord> records) {
  std::string out;
  records_ += records.size();
  while (!records.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < records.size() && bytes < limits::backup_batch_bytes; ++count) {
      bytes += records[count].key.bytes().size() + records[count].copy.size();
    }
    append_block(out, records_block, encode(records.first(count)));
    records = records.subspan(count);
  }
  return out;
}

std::string BackupWriter::end() {
  std::string out;
  append_block(out, end_block, encode(records_));
  return out;
}

Status BackupReader::feed(std::string_view bytes) {
  pending_.append(bytes);
  std::string_view input = pending_;
  while (!input.empty()) {
    if (next_ == Next::nothing) return damaged("more follows its end");
    TRY_ASSIGN(const std::size_t used, next_ == Next::signature ? take_signature(input) : take_block(input));
    if (used == 0) break;
    input.remove_prefix(used);
    offset_ += used;
  }
  pending_.erase(0, pending_.size() - input.size());
  return ok;
}

Status BackupReader::finish() const {
  if (next_ == Next::nothing) return ok;
  return error(Errc::corrupt, "the backup is truncated or damaged: it stops at byte {}, before its end",
               offset_ + pending_.size());
}

std::size_t BackupReader::wanted() const {
  if (next_ == Next::signature) return magic.size() + sizeof level_ - pending_.size();
  if (pending_.size() < prefix_bytes) return prefix_bytes - pending_.size();
  return prefix_bytes + load_big_endian<std::uint32_t>(pending_, 1) + sizeof checksum_ - pending_.size();
}

Result<std::size_t> BackupReader::take_signature(std::string_view input) {
  if (!magic.starts_with(input.substr(0, magic.size()))) return error(Errc::corrupt, "this is not a Dendro backup");
  if (input.size() < magic.size() + sizeof level_) return std::size_t{0};
  level_ = load_big_endian<Level>(input, magic.size());
  if (level_ < first_level || level_ > newest_level) {
    return error(Errc::corrupt,
                 "the backup has format {}, and this release of Dendro reads only up to format {}: "
                 "it is damaged, or needs a newer release",
                 level_, newest_level);
  }
  next_ = Next::head;
  return magic.size() + sizeof level_;
}

Result<std::size_t> BackupReader::take_block(std::string_view input) {
  if (input.size() < prefix_bytes) return std::size_t{0};
  const std::size_t size = prefix_bytes + load_big_endian<std::uint32_t>(input, 1);
  if (size > ZSTD_compressBound(limits::backup_block_bytes)) return damaged("a block is longer than any can be");
  if (input.size() < size + sizeof checksum_) return std::size_t{0};
  const std::string_view block = input.substr(0, size);
  checksum_ = hash64(block, checksum_);
  if (checksum_ != load_big_endian<std::uint64_t>(input, size)) return damaged("a block's checksum does not match");
  const auto content = decompress(block.substr(prefix_bytes));
  if (!content) return damaged(content.error().message);
  content_bytes_ += content->size();
  TRY(visit(block.front(), *content));
  return size + sizeof checksum_;
}

Status BackupReader::visit(char type, std::string_view content) {
  if (type == head_block && next_ == Next::head) {
    auto head = decode<BackupHead>(content, "settings");
    if (!head) return damaged(head.error().message);
    head->level = level_;
    next_ = Next::records;
    return visitor_.head(std::move(*head));
  }
  if (type == records_block && next_ == Next::records) {
    auto records = decode<std::vector<BackupRecord>>(content, "records");
    if (!records) return damaged(records.error().message);
    records_ += records->size();
    return visitor_.records(std::move(*records));
  }
  if (type != end_block || next_ != Next::records) return damaged("a block is out of place");
  const auto count = decode<std::uint64_t>(content, "trailer");
  if (!count || *count != records_) return damaged("its trailer does not match its records");
  next_ = Next::nothing;
  return ok;
}

Error BackupReader::damaged(std::string_view cause) const {
  return error(Errc::corrupt, "the backup is damaged at byte {}: {}", offset_, cause);
}

}  // namespace dendro
