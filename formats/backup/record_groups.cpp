#include "formats/backup/record_groups.h"

#include "base/limits_http.h"
#include "storage/sensor/day.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

// The rest is for the file's framing, and for what compression adds to bytes that do not compress.
constexpr std::size_t group_bytes = limits::upload_body_bytes - 8 * limits::kib;

std::size_t bytes_in_group(const BackupRecord& record) {
  constexpr std::size_t framing_bytes = 9;
  return record.key.bytes().size() + record.copy.size() + framing_bytes;
}

}  // namespace

Status RecordGroups::add(BackupRecord record) {
  if (bytes_in_group(record) <= group_bytes || record.key.type() != sensors_type) return append(std::move(record));
  TRY_ASSIGN(const auto day, decode_tagged<DayCopy>(Kind::sensor_day, record.copy, "record of sensor data"));
  for (const std::string_view part : day.parts)
    TRY(append({record.key, encode_tagged(Kind::sensor_day, DayCopy{day.facts, {part}})}));
  return ok;
}

Status RecordGroups::append(BackupRecord record) {
  if (bytes_ + bytes_in_group(record) > group_bytes) TRY(flush());
  bytes_ += bytes_in_group(record);
  group_.push_back(std::move(record));
  return ok;
}

Status RecordGroups::flush() {
  bytes_ = 0;
  return group_.empty() ? ok : sink_(std::exchange(group_, {}));
}

}  // namespace dendro
