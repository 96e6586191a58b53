#include "coordinator/operations/audit_entry.h"

#include "base/bytes.h"
#include "ring/document/quota.h"
#include "ring/document/system_buckets.h"
#include "storage/record/record_value.h"

namespace dendro {
namespace {

constexpr FieldId audit_head_field = audit_owner_field + 1;
constexpr FieldId audit_tally_field = audit_owner_field + 2;
constexpr FieldId audit_undone_field = audit_owner_field + 3;
constexpr FieldId audit_purged_field = audit_owner_field + 4;

// The cells' times only rank those of one slot. All are below that of the written cell, so expiry takes them all.
constexpr std::int64_t audit_time_low = INT64_MIN + 1;
constexpr std::int64_t audit_time_made = 1;
constexpr std::int64_t audit_time_void = 2;

std::string copy_of_cells(std::initializer_list<Cell> cells) {
  Record record;
  record.first = audit_time_made;
  record.horizon = end_of_time;
  for (const Cell& cell : cells) record.add(cell);
  record.settle();
  return copy_of(record);
}

std::string hashed_bucket(const BucketId& bucket) {
  const Hash128 hash = hash128(encode(bucket));
  std::string bytes;
  for (const std::uint64_t word : {hash.high, hash.low}) append_big_endian(bytes, word);
  return bytes;
}

}  // namespace

Result<AuditEntry> AuditEntry::parse(std::string_view key_name, std::string_view copy) {
  TRY_ASSIGN(const Record record, record_of_copy(copy));
  const auto id = OperationId::of_key(key_name);
  if (!id) return error(Errc::corrupt, "an entry of the audit log has a malformed key");
  AuditEntry entry{.id = *id, .purged = record.find(audit_purged_field) != nullptr, .expires = record.expires()};
  TRY_ASSIGN(entry.head, decode<AuditHead>(record.value(audit_head_field), "entry of the audit log"));
  for (const Cell& tally : record.cells_of(audit_tally_field)) {
    TRY_ASSIGN(const Effect some, decode<Effect>(tally.value, "entry of the audit log"));
    entry.effect += some;
  }
  if (const Cell* const undone = record.find(audit_undone_field)) entry.undone_by = OperationId::of_key(undone->value);
  return entry;
}

Key audit_key(OperationId id, const BucketId& bucket) {
  const BucketId log = audit_bucket();
  return *Key::make(log.type, log.name, id.key_start() + hashed_bucket(bucket));
}

std::string audit_term(const BucketId& owner) { return text_value(hashed_bucket(owner)); }

std::string audit_copy(const AuditHead& head, const AuditTally& tally, std::int64_t now, std::int64_t expires) {
  std::string slot(1, static_cast<char>(Slot::element));
  append_big_endian(slot, tally.name);
  return copy_of_cells({{written_field, {}, audit_time_made, {}, integer_value(expires)},
                        {audit_owner_field, {}, audit_time_made, {}, audit_term(owner_of(head.bucket))},
                        {audit_head_field, {}, -now, {}, encode(head)},
                        {audit_tally_field, slot, audit_time_low + tally.version, {}, encode(tally.effect)}});
}

std::string undone_copy(OperationId undo) {
  return copy_of_cells({{audit_undone_field, {}, audit_time_low + undo.time(), {}, undo.key_start()}});
}

std::string purged_copy() { return copy_of_cells({{audit_purged_field, {}, audit_time_made, {}, integer_value(1)}}); }

std::string void_copy() { return copy_of_cells({{written_field, {}, audit_time_void, {}, integer_value(1)}}); }

}  // namespace dendro
