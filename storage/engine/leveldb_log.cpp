#include "storage/engine/leveldb_log.h"

#include <boost/endian/conversion.hpp>

#include <bit>

#include "base/limits.h"
#include "storage/engine/crc32c.h"
#include "storage/engine/file_reader.h"
#include "storage/engine/synced_file.h"

namespace dendro {
namespace {

// A log is blocks of records. A record is a checksum, a 16-bit length, a type, and that many bytes. A write is one
// record, or several if it crosses blocks.
constexpr std::size_t log_block_bytes = 32 * limits::kib;
constexpr std::size_t record_header_bytes = 7;
constexpr std::size_t record_type_at = 6;
enum RecordType : char { whole_write = 1, first_of_write, middle_of_write, last_of_write };

std::size_t length_of_record(std::string_view record) {
  return boost::endian::load_little_u16(reinterpret_cast<const unsigned char*>(&record[4]));
}

bool begins_write(std::string_view record) {
  return record[record_type_at] == whole_write || record[record_type_at] == first_of_write;
}

bool has_known_type(std::string_view record) {
  return record[record_type_at] >= whole_write && record[record_type_at] <= last_of_write;
}

// Whether the record that `rest` begins with would be sound with some length from `least` to `most`.
bool is_sound_record(std::string_view rest, std::size_t least, std::size_t most) {
  if (!has_known_type(rest) || record_header_bytes + least > rest.size()) return false;
  const std::uint32_t stored = boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(rest.data()));
  constexpr std::uint32_t mask = 0xa282ead8;
  std::uint32_t checksum = crc32c(rest.substr(record_type_at, 1 + least));
  for (const char& next : rest.substr(record_header_bytes + least, most - least)) {
    if (std::rotr(checksum, 15) + mask == stored) return true;
    checksum = crc32c({&next, 1}, checksum);
  }
  return std::rotr(checksum, 15) + mask == stored;
}

bool is_sound_record(std::string_view rest) {
  return is_sound_record(rest, length_of_record(rest), length_of_record(rest));
}

// The bytes of a log from some place on.
class LogEnd {
 public:
  LogEnd(std::string_view bytes, std::uint64_t place) : bytes_(bytes), place_(place) {}

  std::uint64_t place() const { return place_; }
  bool has_header() const { return in_block().size() >= record_header_bytes; }
  bool is_blank() const { return bytes_.find_first_not_of('\0') == std::string_view::npos; }
  std::string_view in_block() const { return bytes_.substr(0, log_block_bytes - place_ % log_block_bytes); }
  // Requires a header, as do those below.
  std::size_t record_bytes() const { return record_header_bytes + length_of_record(bytes_); }
  bool has_record() const { return has_known_type(bytes_) && record_bytes() <= in_block().size(); }

  void pass_record() {
    pass(record_bytes());
    if (log_block_bytes - place_ % log_block_bytes < record_header_bytes) pass(in_block().size());
  }

  // Whether a record that is not sound can be of a write that a crash tore, and that was never acknowledged.
  bool is_torn() const {
    if (is_sound_record(in_block(), 0, log_block_bytes)) return false;  // Only its length is wrong.
    LogEnd later = *this;
    for (later.pass(1); !later.bytes_.empty(); later.pass(1)) {
      if (later.has_header() && begins_write(later.bytes_) && is_sound_record(later.in_block())) return false;
    }
    return record_bytes() > bytes_.size() || has_blank_sector(in_block().substr(0, record_bytes()), place_);
  }

 private:
  void pass(std::size_t bytes) {
    bytes_.remove_prefix(bytes);
    place_ += bytes;
  }

  std::string_view bytes_;
  std::uint64_t place_;
};

// Goes by the headers alone. LevelDB checks the records before that place itself.
Result<std::uint64_t> last_write_of(const FileReader& file) {
  std::uint64_t last = 0;
  std::string block;
  for (std::uint64_t offset = 0; offset < file.size(); offset += log_block_bytes) {
    TRY(file.read(offset, log_block_bytes, block));
    for (LogEnd rest(block, offset); rest.has_header(); rest.pass_record()) {
      if (!rest.has_record()) return last;
      if (begins_write(rest.in_block())) last = rest.place();
    }
  }
  return last;
}

// Returns where its last whole write ends.
Result<std::uint64_t> check_log(const std::filesystem::path& path) {
  TRY_ASSIGN(const FileReader file, FileReader::open(path, BadPages::fail));
  TRY_ASSIGN(std::uint64_t sound_to, last_write_of(file));
  std::string bytes;
  TRY(file.read(sound_to, file.size() - sound_to, bytes));
  LogEnd rest(bytes, sound_to);
  while (rest.has_header() && is_sound_record(rest.in_block())) {
    const char type = rest.in_block()[record_type_at];
    rest.pass_record();
    if (type == whole_write || type == last_of_write) sound_to = rest.place();
  }
  if (!rest.has_header() || rest.is_blank() || rest.is_torn()) return sound_to;
  return error(Errc::corrupt, "{} has a bad record at byte {}", path.string(), rest.place());
}

}  // namespace

Status check_logs(const std::filesystem::path& db) {
  std::error_code unlisted;  // LevelDB reports that.
  for (const std::filesystem::directory_entry& file : std::filesystem::directory_iterator(db, unlisted)) {
    const std::string name = file.path().filename();
    if (name.starts_with("MANIFEST-")) TRY(check_log(file));
    if (!name.ends_with(".log")) continue;
    TRY_ASSIGN(const std::uint64_t sound_to, check_log(file));
    std::error_code uncut;  // Likewise, if what stays is torn.
    std::filesystem::resize_file(file, sound_to, uncut);
  }
  return ok;
}

}  // namespace dendro
