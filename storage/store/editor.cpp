#include "storage/store/editor.h"

#include <algorithm>

#include "storage/kinds.h"
#include "storage/store/changes.h"
#include "storage/store/layout.h"
#include "storage/store/value_rows.h"

namespace dendro {

Error holds_other_kind() {
  return error(Errc::conflict, "the key holds another kind of value, such as a counter in place of an object");
}

struct Editor::Loaded {
  Kind kind;
  std::unique_ptr<Value> value;
  Parts parts;
  StoredRows stored;
  // With the tail:
  std::uint64_t digest = 0;
  Tails::Entry* tail = nullptr;

  // Makes it the empty value of the kind of a copy or change.
  Status give_way_to(std::string_view bytes) {
    kind = static_cast<Kind>(bytes.front());
    TRY_ASSIGN(value, load_value(kind, {}));
    return ok;
  }
  bool differs_in_kind_from(std::string_view bytes) const { return !bytes.empty() && !has_tag(bytes, kind); }
  bool outranks(std::string_view bytes) const { return kind > static_cast<Kind>(bytes.front()); }

  // True if none of the stored rows can stay, because they are in another tier or of another kind.
  bool must_move_to(Tier tier) const { return stored.head_row && (stored.tier() != tier || stored.head.kind != kind); }
};

const BucketProps& Editor::props_of(const Key& key) const {
  static const BucketProps defaults;
  return context_.topology ? context_.topology->props(key.prefix()) : defaults;
}

Tails::Entry* Editor::tail_of(const Key& key) {
  Tails::Entry* entry = context_.tails.find(key);
  return entry != nullptr && entry->closed && sealed_.contains(key) ? nullptr : entry;
}

Result<Editor::Loaded> Editor::load(const Key& key, std::string_view kind_source) {
  TRY_ASSIGN(Row row, rows_.get(layout::row_in(layout::heads, key.bytes())));
  Tails::Entry* const tail = tail_of(key);
  const std::string tail_copy = tail == nullptr ? std::string() : tail->tail->copy();
  if (tail != nullptr) kind_source = tail_copy;
  layout::Head head{kind_source.empty() ? Kind::object : static_cast<Kind>(kind_source.front())};
  if (row) {
    TRY_ASSIGN(head, layout::decode_head(*row));
  }
  Parts parts([this, &key](PartId id) { return rows_.get(layout::part_row(key, id)); });
  TRY_ASSIGN(auto value, layout::load_with_part(head, parts));
  StoredRows stored = stored_rows(key, std::move(row), head, *value);
  Loaded loaded{.kind = head.kind,
                .value = std::move(value),
                .parts = std::move(parts),
                .stored = std::move(stored),
                .digest = head.digest,
                .tail = tail};
  if (tail != nullptr) {
    TRY(loaded.value->merge(tail_copy, loaded.parts));
    loaded.digest = loaded.value->digest();
  }
  return loaded;
}

// Notes that the value's rows are about to change: for the digest tree, the usage and the engine, and for its tail,
// which stands on those rows and so must take no more.
void Editor::retire(const Key& key, const Loaded& loaded, std::uint64_t digest_after, const Usage& usage_after) {
  const StoredRows& stored = loaded.stored;
  if (context_.tree != nullptr || context_.catalogue != nullptr)
    value_changes_.push_back({key, loaded.digest, digest_after, stored.usage, usage_after});
  // A value that only shrinks a little is likely to grow again.
  if (stored.tier() == Tier::disk && 2 * usage_after.bytes < stored.usage.bytes) {
    rows_.note_freed(layout::row_in(stored.parts.empty() ? layout::heads : layout::parts, key.prefix()),
                     stored.usage.bytes - usage_after.bytes);
  }
  if (loaded.tail == nullptr) return;
  sealed_.insert(key);
  context_.tails.lingering[key.point()] = loaded.tail->checkpoints_begun;
  const std::scoped_lock lock(context_.tails.mutex);
  loaded.tail->closed = true;
}

// Leaves `loaded` as if nothing were stored.
void Editor::erase_rows(const Key& key, Loaded& loaded) {
  if (loaded.stored.tier() == Tier::memory) memory_uses_.emplace_back(key, MemoryBudget::Use{});
  erase_stored(rows_, key, loaded.stored);
}

Status Editor::save(const Key& key, Loaded& loaded) {
  const BucketProps& props = props_of(key);
  const Tier tier = props.in_memory() ? Tier::memory : Tier::disk;
  Value& value = *loaded.value;
  const std::uint64_t digest = value.digest();
  const bool moves = loaded.must_move_to(tier);
  const bool unchanged = digest == loaded.stored.head.digest && loaded.stored.head.indexing == props.indexing;
  if (digest == 0 || (unchanged && !moves)) {
    if (loaded.tail != nullptr) retire(key, loaded, digest, loaded.stored.usage);
    return ok;
  }

  // All that can fail comes first, so that a failure leaves no trace.
  TRY_ASSIGN(const std::string body, value.seal(loaded.parts));
  const auto kept = moves ? std::span<const PartId>() : std::span<const PartId>(loaded.stored.parts);
  TRY_ASSIGN(PartRows parts, collect_parts(key, value, loaded.parts, kept, tier));

  const Row inline_part =
      context_.topology && context_.topology->document().level >= 2 ? parts.take_for_head() : nullptr;
  const bool tombstone = value.tombstone();
  const layout::Head head{.kind = loaded.kind,
                          .digest = digest,
                          .committed = value.merged_quietly() ? loaded.stored.head.committed : context_.time,
                          .tombstone = tombstone,
                          .in_memory = tier == Tier::memory,
                          .expires = tombstone ? 0 : value.expires(),
                          .indexing = props.indexing,
                          .part = inline_part ? std::string_view(*inline_part) : std::string_view(),
                          .body = body};
  retire(key, loaded, digest, Usage::of(key, head, value));
  if (moves) erase_rows(key, loaded);
  ValueWriter writer(rows_, tier, key, loaded.stored);
  writer.write_parts(std::move(parts));
  writer.write_derived(head, value);
  writer.write_head(head);
  if (tier == Tier::memory) {
    const MemoryBudget::Use use{.lane = context_.lane, .written = value.written(), .bytes = writer.memory()};
    memory_uses_.emplace_back(key, use);
  }
  return ok;
}

// A change is journaled even if the tail already had it, because its first arrival may not have been synced. Once the
// key has been `named` in the lane's current segment, its point stands for it. A name in an earlier segment does not
// count, because a checkpoint will delete that one first.
void Editor::journal_change(const Change& change, bool named) {
  const std::size_t before = context_.journal->bytes().size();
  context_.journal->add({named ? std::string_view() : change.key.bytes, change.key.point}, change.copy);
  journaled_bytes_ += context_.journal->bytes().size() - before;
}

std::size_t Editor::absorb(std::span<const Change> changes) {
  if (context_.journal == nullptr) return 0;
  Tails& tails = context_.tails;
  std::array<std::pair<std::uint64_t, std::uint64_t>, few_changes> digests;
  std::size_t count = 0;
  std::unique_lock lock(tails.mutex);
  for (; count < changes.size(); ++count) {
    Tails::Entry* const entry = tails.find(changes[count].key);
    if (entry == nullptr || entry->closed) break;
    Tail& tail = *entry->tail;
    const std::uint64_t before = tail.digest();
    const std::size_t memory = tail.memory();
    if (!tail.absorb(changes[count].copy)) break;
    tails.memory += tail.memory() - memory;
    digests[count] = {before, tail.digest()};
    const bool named = entry->checkpoints_begun == tails.checkpoints_begun;
    if (!named) entry->checkpoints_begun = tails.checkpoints_begun;
    journal_change(changes[count], named);
  }
  lock.unlock();
  if (context_.tree == nullptr) return count;
  // The tree has a loop of its own, because each atomic add would otherwise wait for the memory that its tail has just
  // written to.
  for (std::size_t i = 0; i < count; ++i) context_.tree->change(changes[i].key, digests[i].first, digests[i].second);
  return count;
}

bool Editor::open_tail(const Key& key, const Loaded& loaded, std::string_view copy) {
  // A tail stands on what is on the disk, which readers cannot see while it is only in this commit.
  auto tail = loaded.value->open_tail();
  if (!tail || rows_.changes_on_disk(layout::row_in(layout::heads, key.bytes())) || !tail->absorb(copy)) return false;
  journal_change({key, copy}, false);
  if (context_.tree != nullptr) context_.tree->change(key, loaded.digest, tail->digest());
  if (context_.catalogue != nullptr)
    context_.catalogue->open(key, {loaded.stored.head.digest, loaded.stored.usage.readings});
  if (loaded.stored.head.digest == 0) context_.tails.unindexed.push_back(key);
  const std::scoped_lock lock(context_.tails.mutex);
  context_.tails.insert(key, {.tail = std::move(tail), .checkpoints_begun = context_.tails.checkpoints_begun});
  return true;
}

Status Editor::merge(std::span<const Change> changes, std::vector<std::string>& remarks) {
  INVARIANT(changes.size() <= few_changes);
  if (context_.tree != nullptr) context_.tree->prefetch(changes);
  context_.tails.prefetch(changes, Tails::Use::absorb);
  // Open tails take runs of changes cheaply. The change that ends a run needs its value loaded.
  while (!changes.empty()) {
    changes = changes.subspan(absorb(changes));
    if (changes.empty()) break;
    TRY_ASSIGN(const Key key, changes.front().checked_key());
    TRY_ASSIGN(std::string remark, merge_in_full(key, changes.front().copy));
    changes = changes.subspan(1);
    if (!remark.empty()) remarks.push_back(std::move(remark));
  }
  return ok;
}

Result<std::string> Editor::merge_in_full(const Key& key, std::string_view copy) {
  TRY_ASSIGN(Loaded loaded, load(key, copy));
  if (loaded.differs_in_kind_from(copy)) {
    if (loaded.outranks(copy)) return std::string(other_kind_remark);
    TRY(loaded.give_way_to(copy));
  }
  if (context_.journal != nullptr && context_.tails.has_room_for(key) && open_tail(key, loaded, copy))
    return std::string();
  TRY_ASSIGN(std::string remark, loaded.value->merge(copy, loaded.parts));
  TRY(save(key, loaded));
  return remark == outdated_remark ? encode(key.point()) : remark;
}

Result<std::string> Editor::update(const Key& key, std::string_view change, Issuer issuer) {
  issuer.boot += context_.broken_promises;
  TRY_ASSIGN(Loaded loaded, load(key, change));
  if (loaded.differs_in_kind_from(change)) {
    if (loaded.outranks(change) || !loaded.stored.head.tombstone) return holds_other_kind();
    TRY(loaded.give_way_to(change));
  }
  TRY_ASSIGN(std::string copy, loaded.value->update(change, issuer, loaded.parts));
  TRY(save(key, loaded));
  may_leave_unsynced_ = loaded.value->may_leave_unsynced() && !props_of(key).in_memory();
  return copy;
}

Status Editor::seal(const Key& key) { return tail_of(key) == nullptr ? ok : refresh(key); }

Status Editor::refresh(const Key& key) {
  TRY_ASSIGN(Loaded loaded, load(key, {}));
  return save(key, loaded);
}

Result<bool> Editor::drop(const Key& key, std::uint64_t digest) {
  TRY_ASSIGN(Loaded loaded, load(key, {}));
  if (loaded.digest != digest && loaded.digest != 0) return false;
  // While the journal holds part of the value, a replay would bring that part back without the rest.
  if (loaded.tail != nullptr || context_.tails.lingering.contains(key.point())) {
    wants_checkpoint_ = true;
    return false;
  }
  retire(key, loaded, 0, {});
  erase_rows(key, loaded);
  return true;
}

// Charges this commit to the memory budget. What that evicts goes in the same step, so the memory never holds more than
// a commit beyond its limits.
void Editor::evict() {
  if (!context_.topology) return;
  for (const auto& [key, use] : std::exchange(memory_uses_, {})) {
    context_.budget->record(key, use, *context_.topology, context_.time);
  }
  for (const Key& key : context_.budget->take_evicted(context_.lane)) {
    auto loaded = load(key, {});
    if (!loaded || loaded->stored.tier() != Tier::memory) continue;
    retire(key, *loaded, 0, {});
    erase_rows(key, *loaded);
  }
}

// The disk goes first, as only it can fail. The sealed tails go last, so that their readings can be read throughout.
Status Editor::commit() {
  for (const Key& key : context_.tails.unindexed) add_to_ring_index(rows_, Tier::disk, key);
  TRY(rows_.commit_to_disk());
  context_.tails.unindexed.clear();
  evict();
  rows_.commit_to_memory();
  for (const ValueChange& change : value_changes_) {
    if (context_.catalogue != nullptr) {
      context_.catalogue->change(change.key, {change.digest_before, change.usage_before.readings},
                                 {change.digest_after, change.usage_after.readings});
    }
    if (context_.tree == nullptr) continue;
    context_.tree->change(change.key, change.digest_before, change.digest_after);
    context_.tally->change(change.key, change.usage_before, change.usage_after);
  }
  if (sealed_.empty()) return ok;
  const std::scoped_lock lock(context_.tails.mutex);
  for (const Key& key : sealed_) context_.tails.erase(key);
  return ok;
}

}  // namespace dendro
