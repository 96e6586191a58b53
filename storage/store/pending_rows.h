#pragma once

#include <string>
#include <unordered_map>

#include "base/hash.h"
#include "storage/engine/tiered_engine.h"

namespace dendro {

// Where a row is kept. All the rows of a value are in one tier.
enum class Tier : bool { disk, memory };

// The rows that one commit changes, laid over those of the engine, so that each edit reads what the earlier ones wrote.
class PendingRows {
 public:
  explicit PendingRows(TieredEngine& engine) : engine_(engine), basis_(engine.recoveries()) {}

  Result<Row> get(const std::string& row);
  void put(Tier tier, std::string row, Row value);
  void erase(Tier tier, std::string row) { put(tier, std::move(row), nullptr); }
  // See Batch::freed.
  void note_freed(std::string start, std::uint64_t bytes) { freed_[std::move(start)] += bytes; }
  bool changes_on_disk(const std::string& row) const { return disk_.contains(row); }

  // The Engine::recoveries() that its reads stand on.
  std::uint64_t basis() const { return basis_; }
  // Of all that it has been given.
  std::size_t bytes() const { return bytes_; }

  // Each makes the changes to its tier as one batch, and forgets them.
  Status commit_to_disk();
  void commit_to_memory();

 private:
  using Rows = std::unordered_map<std::string, Row, StringHash>;  // A null value deletes the row.

  TieredEngine& engine_;
  std::uint64_t basis_;
  Rows disk_;
  Rows memory_;
  std::map<std::string, std::uint64_t> freed_;
  std::size_t bytes_ = 0;
};

}  // namespace dendro
