#pragma once

#include <set>
#include <string>
#include <vector>

#include "ring/key.h"
#include "storage/store/digest_tree.h"
#include "storage/store/journal_entry.h"
#include "storage/store/memory_budget.h"
#include "storage/store/pending_rows.h"
#include "storage/store/series_catalogue.h"
#include "storage/store/tails.h"
#include "storage/store/usage_tally.h"

namespace dendro {

// The remark on a copy that was not merged, because the key holds a value of a greater Kind.
inline constexpr std::string_view other_kind_remark = "!";
Error holds_other_kind();

// Gathers the changes of one commit of one lane. Each builds on those before it, and one that fails leaves no trace.
class Editor {
 public:
  struct Context {
    TieredEngine& engine;
    Tails& tails;
    DigestTree* tree = nullptr;  // Both are null, or neither.
    UsageTally* tally = nullptr;
    SeriesCatalogue* catalogue = nullptr;
    std::int64_t time;  // See layout::Head::committed.
    // Changes are appended here. Null if nothing may be journaled.
    JournalEntryWriter* journal = nullptr;
    // For the buckets' properties. Without it, all values go to the disk.
    std::shared_ptr<const Topology> topology;
    MemoryBudget* budget = nullptr;  // Set if `topology` is.
    std::size_t lane = 0;
    std::uint32_t broken_promises = 0;  // How many of the lane's commits have failed after an early answer.
  };
  explicit Editor(const Context& context) : context_(context), rows_(context.engine) {}

  // Returns what Value::update does.
  Result<std::string> update(const Key& key, std::string_view change, Issuer issuer);
  // Merges each of a few changes, and keeps the remarks that are not empty. A failure may come after some are made.
  Status merge(std::span<const Change> changes, std::vector<std::string>& remarks);
  // Forgets a value, if it still has this digest and none of it is in the journal. True if it is gone.
  Result<bool> drop(const Key& key, std::uint64_t digest);
  // Writes the key's tail into its value.
  Status seal(const Key& key);
  // Stores the value anew if its bucket's indexing or back end has changed since it was last written.
  Status refresh(const Key& key);

  // Has the running edit answered before the commit is synced, if it is alone on the lane and its one update allows
  // that. Returns whether it will be.
  bool answer_early() { return answers_early_ = alone_ && may_leave_unsynced_; }
  // The lane calls these before and after each edit. The second tells whether to answer it now.
  void begin_edit(bool alone) { alone_ = alone; }
  bool end_edit() {
    may_leave_unsynced_ = false;
    return std::exchange(answers_early_, false);
  }

  // The Engine::recoveries() that its reads stand on.
  std::uint64_t basis() const { return rows_.basis(); }
  std::size_t bytes() const { return rows_.bytes() + journaled_bytes_; }
  // True if the journal has kept a value from being dropped.
  bool wants_checkpoint() const { return wants_checkpoint_; }
  Status commit();

 private:
  struct Loaded;
  // For the tree, the tally and the catalogue, once it is committed.
  struct ValueChange {
    Key key;
    std::uint64_t digest_before = 0;
    std::uint64_t digest_after = 0;
    Usage usage_before;
    Usage usage_after;
  };

  const BucketProps& props_of(const Key& key) const;
  // Null if the key has none, or this commit has sealed it.
  Tails::Entry* tail_of(const Key& key);
  // The value with its tail merged in. `kind_source` is a copy or change, whose kind a new value takes.
  Result<Loaded> load(const Key& key, std::string_view kind_source);
  // Every value that is written to the rows passes through here, whether a client, a repair or a seal changed it.
  Status save(const Key& key, Loaded& loaded);
  void erase_rows(const Key& key, Loaded& loaded);
  void evict();
  // Returns how many of the changes, from the first, their open tails took.
  std::size_t absorb(std::span<const Change> changes);
  Result<std::string> merge_in_full(const Key& key, std::string_view copy);
  bool open_tail(const Key& key, const Loaded& loaded, std::string_view copy);
  void journal_change(const Change& change, bool named);
  void retire(const Key& key, const Loaded& loaded, std::uint64_t digest_after, const Usage& usage_after);

  Context context_;
  PendingRows rows_;
  std::vector<std::pair<Key, MemoryBudget::Use>> memory_uses_;
  std::set<Key> sealed_;
  std::vector<ValueChange> value_changes_;
  std::size_t journaled_bytes_ = 0;
  bool wants_checkpoint_ = false;
  bool alone_ = false;
  bool may_leave_unsynced_ = false;
  bool answers_early_ = false;
};

}  // namespace dendro
