#pragma once

#include <atomic>
#include <mutex>

#include "storage/engine/engine.h"

namespace dendro {

// An engine that also shows rows which are kept in memory alone, and are gone when the process ends. A row must be in
// one of the two places only.
class TieredEngine final : public Engine {
 public:
  explicit TieredEngine(Engine& disk) : disk_(disk) {}

  // Readers see all of the batch or none of it. Does not block.
  void commit_to_memory(const Batch& batch);

  Result<Row> get(std::string_view key) override;
  std::optional<Row> peek(std::string_view key) override;
  std::unique_ptr<Cursor> cursor(Walk walk) override;
  Status commit(const Batch& batch) override { return disk_.commit(batch); }
  Journal& journal() override { return disk_.journal(); }
  std::uint64_t recoveries() const override { return disk_.recoveries(); }
  Status accepts_writes() override { return disk_.accepts_writes(); }
  DiskCondition condition() const override { return disk_.condition(); }
  Status intact() const override { return disk_.intact(); }
  bool salvaged() const override { return disk_.salvaged(); }
  Status mark_mended() override { return disk_.mark_mended(); }
  std::uint64_t size(std::string_view from, std::string_view to) override { return disk_.size(from, to); }
  void compact() override { disk_.compact(); }

 private:
  // Of a treap. A node that a cursor shares is copied before it changes, so a cursor is a snapshot that costs nothing.
  struct Node;
  using Tree = std::shared_ptr<Node>;
  class BothCursor;

  static Node& unshared(Tree& tree);
  static void put(Tree& tree, const std::string& key, const Row& value, std::uint64_t priority);
  static void erase(Tree& tree, std::string_view key);
  Row find_in_memory(std::string_view key);

  Engine& disk_;
  std::atomic<bool> has_rows_ = false;
  std::mutex mutex_;  // Also for each change to the number of a node's owners.
  Tree root_;
  std::uint64_t puts_ = 0;
};

}  // namespace dendro
