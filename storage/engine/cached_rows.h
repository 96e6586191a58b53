#pragma once

#include <atomic>
#include <span>

#include "storage/engine/garbage.h"
#include "storage/engine/head_filter.h"
#include "storage/engine/leveldb_database.h"
#include "storage/engine/row_cache.h"

namespace dendro {

// Reads and writes single rows of the database, and keeps the row cache and the filter of heads true to it. The filter
// learns of a head before it is written and the cache after it is synced, so the filter never hides a stored row, and
// the cache never shows one that a power cut could take. Any thread may call, but only one at a time may write().
class CachedRows {
 public:
  explicit CachedRows(Database& database);

  // As those of Engine.
  Result<Row> get(std::string_view key);
  std::optional<Row> peek(std::string_view key);
  // Writes the batches in this order, with one sync. Returns roughly how many bytes that took.
  Result<std::size_t> write(std::span<const Batch* const> batches);

  // Has the filter learn the heads that are stored. Slow.
  void learn_heads(Engine& engine, const std::stop_token& stop) { heads_.learn(engine, stop); }
  // For after the database has been reopened, when a write that failed may have turned up.
  void clear_cache() { cache_.clear(); }

  // What the writes have left behind, until whoever reclaims its space takes it off.
  Garbage garbage;

 private:
  Database& database_;
  RowCache cache_;
  HeadFilter heads_;
};

}  // namespace dendro
