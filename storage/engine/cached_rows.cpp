#include "storage/engine/cached_rows.h"

#include <leveldb/write_batch.h>

#include "base/limits.h"

namespace dendro {
namespace {

constexpr std::size_t row_cache_bytes = 64 * limits::mib;
constexpr std::size_t bulk_changes = 1024;  // Such a batch would push out the rows that are in use.
constexpr std::chrono::seconds wait_for_compactions{10};

bool is_cached(std::string_view key) { return key.starts_with(head_row_prefix); }

}  // namespace

CachedRows::CachedRows(Database& database) : database_(database), cache_(row_cache_bytes) {}

Result<Row> CachedRows::get(std::string_view key) {
  if (heads_.rules_out(key)) return Row();
  RowCache::Lookup cached;
  if (is_cached(key)) cached = cache_.find(key);
  if (cached.row) return std::move(*cached.row);

  TRY_ASSIGN(const auto db, database_.lease());
  std::string value;
  const leveldb::Status status = db->Get(checked_reads(is_cached(key)), slice_of(key), &value);
  if (!status.ok() && !status.IsNotFound()) return database_.describe(status);
  Row row = status.ok() ? std::make_shared<const std::string>(std::move(value)) : nullptr;
  if (is_cached(key)) cache_.fill(key, row, cached.ticket);
  return row;
}

std::optional<Row> CachedRows::peek(std::string_view key) {
  if (!is_cached(key)) return std::nullopt;
  std::optional<Row> row = cache_.find(key).row;
  return !row && heads_.rules_out(key) ? std::optional(Row()) : row;
}

Result<std::size_t> CachedRows::write(std::span<const Batch* const> batches) {
  leveldb::WriteBatch merged;
  for (const Batch* batch : batches) {
    for (const auto& [key, value] : batch->changes) {
      if (value) {
        merged.Put(key, *value);
        heads_.add(key);
      } else {
        merged.Delete(key);
      }
    }
  }
  const Stopwatch::Lap lap(database_.times.backlog, wait_for_compactions);
  const Stopwatch::Lap whole(database_.writes, merged.ApproximateSize());
  TRY_ASSIGN(const auto db, database_.lease());
  if (const leveldb::Status status = db->Write(synced_writes(), &merged); !status.ok()) {
    return Error{Errc::storage, database_.describe(status).message};
  }
  for (const Batch* batch : batches) {
    for (const auto& [key, value] : batch->changes) {
      if (is_cached(key)) cache_.update(key, value, batch->changes.size() < bulk_changes);
    }
    garbage.note(*batch);
  }
  return merged.ApproximateSize();
}

}  // namespace dendro
