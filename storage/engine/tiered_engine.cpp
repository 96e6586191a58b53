#include "storage/engine/tiered_engine.h"

#include <array>

#include "base/hash.h"

namespace dendro {

struct TieredEngine::Node {
  std::string key;
  Row value;
  std::uint64_t priority = 0;    // No child has a greater one.
  std::array<Tree, 2> children;  // With lesser keys, and with greater.
};

class TieredEngine::BothCursor final : public Cursor {
 public:
  BothCursor(TieredEngine& engine, Walk walk) : mutex_(engine.mutex_), disk_(engine.disk_.cursor(walk)) {
    const std::scoped_lock lock(mutex_);
    root_ = engine.root_;
  }
  BothCursor(const BothCursor&) = delete;
  BothCursor& operator=(const BothCursor&) = delete;
  ~BothCursor() override {
    const std::scoped_lock lock(mutex_);
    root_.reset();
  }

  void seek(std::string_view key) override {
    disk_->seek(key);
    ahead_.clear();
    descend(root_.get(), key);
  }

  void next() override {
    if (!in_memory()) return disk_->next();
    const Node* const passed = ahead_.back();
    // The two snapshots are a moment apart, so both may have a row that has just moved.
    if (disk_->valid() && disk_->key() == passed->key) disk_->next();
    ahead_.pop_back();
    descend(passed->children[1].get(), {});
  }

  bool valid() const override { return disk_->valid() || (!ahead_.empty() && disk_->status()); }
  std::string_view key() const override { return in_memory() ? ahead_.back()->key : disk_->key(); }
  std::string_view value() const override { return in_memory() ? *ahead_.back()->value : disk_->value(); }
  Status status() const override { return disk_->status(); }

 private:
  bool in_memory() const { return !ahead_.empty() && (!disk_->valid() || ahead_.back()->key <= disk_->key()); }

  void descend(const Node* node, std::string_view from) {
    while (node != nullptr) {
      const bool passed = node->key < from;
      if (!passed) ahead_.push_back(node);
      node = node->children[passed ? 1 : 0].get();
    }
  }

  std::mutex& mutex_;
  std::unique_ptr<Cursor> disk_;
  Tree root_;
  std::vector<const Node*> ahead_;  // The current row, last, and its ancestors that come after it.
};

TieredEngine::Node& TieredEngine::unshared(Tree& tree) {
  if (tree.use_count() > 1) tree = std::make_shared<Node>(*tree);
  return *tree;
}

void TieredEngine::put(Tree& tree, const std::string& key, const Row& value, std::uint64_t priority) {
  if (!tree) {
    tree = std::make_shared<Node>(Node{key, value, priority, {}});
    return;
  }
  Node& node = unshared(tree);
  const int order = key.compare(node.key);
  if (order == 0) {
    node.value = value;
    return;
  }
  const std::size_t side = order > 0 ? 1 : 0;
  put(node.children[side], key, value, priority);
  if (node.children[side]->priority <= node.priority) return;
  Tree risen = std::move(node.children[side]);
  node.children[side] = std::move(risen->children[1 - side]);
  risen->children[1 - side] = std::move(tree);
  tree = std::move(risen);
}

void TieredEngine::erase(Tree& tree, std::string_view key) {
  Tree* place = &tree;
  while (*place && (*place)->key != key) {
    Node& node = unshared(*place);
    place = &node.children[node.key < key ? 1 : 0];
  }
  if (!*place) return;
  // The two children are zipped together in its place.
  std::array<Tree, 2> halves = std::move(unshared(*place).children);
  while (halves[0] && halves[1]) {
    const std::size_t top = halves[1]->priority > halves[0]->priority ? 1 : 0;
    *place = std::move(halves[top]);
    place = &unshared(*place).children[1 - top];
    halves[top] = std::move(*place);
  }
  *place = std::move(halves[halves[0] ? 0 : 1]);
}

void TieredEngine::commit_to_memory(const Batch& batch) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, value] : batch.changes) value ? put(root_, key, value, mix64(++puts_)) : erase(root_, key);
  has_rows_ = root_ != nullptr;
}

Row TieredEngine::find_in_memory(std::string_view key) {
  if (!has_rows_) return nullptr;
  const std::scoped_lock lock(mutex_);
  for (const Node* node = root_.get(); node != nullptr;) {
    const int order = key.compare(node->key);
    if (order == 0) return node->value;
    node = node->children[order > 0 ? 1 : 0].get();
  }
  return nullptr;
}

Result<Row> TieredEngine::get(std::string_view key) {
  if (Row row = find_in_memory(key)) return row;
  return disk_.get(key);
}

std::optional<Row> TieredEngine::peek(std::string_view key) {
  if (Row row = find_in_memory(key)) return row;
  return disk_.peek(key);
}

std::unique_ptr<Cursor> TieredEngine::cursor(Walk walk) {
  return has_rows_ ? std::make_unique<BothCursor>(*this, walk) : disk_.cursor(walk);
}

}  // namespace dendro
