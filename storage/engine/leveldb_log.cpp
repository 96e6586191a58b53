#include "storage/engine/leveldb_log.h"

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include <bit>
#include <optional>

#include "base/limits.h"
#include "storage/engine/file_reader.h"

namespace dendro {
namespace {

// A log is blocks of records. A record is a checksum, a 16-bit length, a type, and that many bytes.
constexpr std::size_t log_block_bytes = 32 * limits::kib;
constexpr std::size_t record_header_bytes = 7;
constexpr std::size_t record_type_at = 6;
constexpr char last_record_type = 4;

std::size_t length_of_record(std::string_view record) {
  return boost::endian::load_little_u16(reinterpret_cast<const unsigned char*>(&record[4]));
}

// Whether the record that `rest` begins with would be sound if it had this length.
bool is_sound_record(std::string_view rest, std::size_t length) {
  if (rest[record_type_at] < 1 || rest[record_type_at] > last_record_type || record_header_bytes + length > rest.size())
    return false;
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc32c;
  crc32c.process_bytes(&rest[record_type_at], 1 + length);
  constexpr std::uint32_t mask = 0xa282ead8;
  return std::rotr(static_cast<std::uint32_t>(crc32c.checksum()), 15) + mask ==
         boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(rest.data()));
}

bool holds_sound_record(std::string_view bytes) {
  for (; bytes.size() >= record_header_bytes; bytes.remove_prefix(1)) {
    if (is_sound_record(bytes, length_of_record(bytes))) return true;
  }
  return false;
}

// What LevelDB would drop of a block without a word. It checks the records before that itself.
std::string_view silently_dropped(std::string_view block) {
  while (block.size() >= record_header_bytes) {
    const std::size_t length = length_of_record(block);
    if (record_header_bytes + length > block.size() || (length == 0 && block[record_type_at] == 0)) return block;
    block.remove_prefix(record_header_bytes + length);
  }
  return {};
}

Status check_log(const std::filesystem::path& path) {
  TRY_ASSIGN(const FileReader file, FileReader::open(path, BadPages::fail));
  std::optional<std::uint64_t> cut_at;
  std::string block;
  for (std::uint64_t offset = 0; offset < file.size(); offset += log_block_bytes) {
    TRY(file.read(offset, log_block_bytes, block));
    const std::string_view rest = cut_at ? block : silently_dropped(block);
    if (rest.size() < record_header_bytes) continue;
    if (!cut_at) cut_at = offset + block.size() - rest.size();
    // The second finds the last record of the file, if only its length is wrong.
    if (holds_sound_record(rest) || is_sound_record(rest, rest.size() - record_header_bytes))
      return error(Errc::corrupt, "{} has a bad record at byte {}", path.string(), *cut_at);
  }
  return ok;
}

}  // namespace

Status check_logs(const std::filesystem::path& db) {
  std::error_code unlisted;  // LevelDB reports that.
  for (const std::filesystem::directory_entry& file : std::filesystem::directory_iterator(db, unlisted)) {
    const std::string name = file.path().filename();
    if (name.ends_with(".log") || name.starts_with("MANIFEST-")) TRY(check_log(file));
  }
  return ok;
}

}  // namespace dendro
