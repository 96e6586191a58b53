#include "storage/store/editor.h"

#include <algorithm>

#include "storage/kinds.h"
#include "storage/store/changes.h"
#include "storage/store/layout.h"

namespace dendro {
namespace {

Row row_of(std::string bytes) { return std::make_shared<const std::string>(std::move(bytes)); }

std::vector<PartId> sorted_ids(const Value& value) {
  std::vector<PartId> ids = value.part_ids();
  std::ranges::sort(ids);
  return ids;
}

// Empties `rows`.
template <class Rows>
std::vector<Batch::Change> take_changes(Rows& rows) {
  std::vector<Batch::Change> changes;
  changes.reserve(rows.size());
  while (!rows.empty()) {
    auto row = rows.extract(rows.begin());
    changes.push_back({std::move(row.key()), std::move(row.mapped())});
  }
  std::ranges::sort(changes, {}, &Batch::Change::key);
  return changes;
}

// About what a row takes in memory, beside its bytes.
constexpr std::size_t memory_row_overhead = 160;

}  // namespace

Error holds_other_kind() {
  return error(Errc::conflict, "the key holds another kind of value, such as a counter in place of an object");
}

struct Editor::Loaded {
  Kind kind;
  std::unique_ptr<Value> value;
  Parts parts;
  // As stored:
  Row row;
  layout::Head stored;  // Its digest is zero if there is none.
  std::vector<PartId> stored_parts;
  std::vector<Batch::Change> stored_derived;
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
};

Result<Row> Editor::get_row(const std::string& row) {
  const auto in_memory = memory_rows_.empty() ? memory_rows_.end() : memory_rows_.find(row);
  if (in_memory != memory_rows_.end() && in_memory->second) return in_memory->second;
  if (const auto found = rows_.find(row); found != rows_.end()) return found->second;
  return in_memory != memory_rows_.end() ? Row() : context_.engine.get(row);
}

void Editor::set_row(bool in_memory, std::string row, Row value) {
  bytes_ += row.size() + (value ? value->size() : 0);
  (in_memory ? memory_rows_ : rows_).insert_or_assign(std::move(row), std::move(value));
}

void Editor::set_row(std::string row, Row value) { set_row(false, std::move(row), std::move(value)); }

Tails::Entry* Editor::tail_of(const Key& key) {
  Tails::Entry* entry = context_.tails.find(key);
  return entry != nullptr && entry->closed && sealed_.contains(key) ? nullptr : entry;
}

Result<Editor::Loaded> Editor::load(const Key& key, std::string_view kind_source) {
  TRY_ASSIGN(const Row row, get_row(layout::row_in(layout::heads, key.bytes())));
  Tails::Entry* const tail = tail_of(key);
  const std::string tail_copy = tail == nullptr ? std::string() : tail->tail->copy();
  if (tail != nullptr) kind_source = tail_copy;
  layout::Head head{kind_source.empty() ? Kind::object : static_cast<Kind>(kind_source.front())};
  if (row) {
    TRY_ASSIGN(head, layout::decode_head(*row));
  }
  TRY_ASSIGN(auto value, load_value(head.kind, head.body));
  Loaded loaded{head.kind, std::move(value),
                Parts([this, &key](PartId id) { return get_row(layout::part_row(key, id)); })};
  loaded.row = row;
  loaded.stored = head;
  loaded.digest = head.digest;
  loaded.stored_parts = sorted_ids(*loaded.value);
  if (row) loaded.stored_derived = layout::derived_rows(key, head, *loaded.value);
  loaded.tail = tail;
  if (tail != nullptr) {
    TRY(loaded.value->merge(tail_copy, loaded.parts));
    loaded.digest = loaded.value->digest();
  }
  return loaded;
}

// Notes that the value's rows are about to change.
void Editor::retire(const Key& key, const Loaded& loaded, std::uint64_t digest_after) {
  if (context_.tree != nullptr) digest_changes_.push_back({key, loaded.digest, digest_after});
  if (loaded.tail == nullptr) return;
  sealed_.insert(key);
  context_.tails.lingering[key.point()] = loaded.tail->checkpoints_begun;
  const std::scoped_lock lock(context_.tails.mutex);
  loaded.tail->closed = true;
}

// Leaves `loaded` as if nothing were stored.
void Editor::erase_rows(const Key& key, Loaded& loaded) {
  const bool in_memory = loaded.stored.in_memory;
  for (const PartId& id : std::exchange(loaded.stored_parts, {}))
    set_row(in_memory, layout::part_row(key, id), nullptr);
  for (auto& derived : std::exchange(loaded.stored_derived, {})) set_row(in_memory, std::move(derived.key), nullptr);
  set_row(in_memory, layout::row_in(layout::heads, key.bytes()), nullptr);
  set_row(in_memory, layout::ring_row(key), nullptr);
  if (in_memory) memory_uses_.emplace_back(key, MemoryBudget::Use{});
  loaded.stored = {};
}

Status Editor::save(const Key& key, Loaded& loaded) {
  static const BucketProps defaults;
  const BucketProps& props = context_.topology ? context_.topology->props(key.prefix()) : defaults;
  Value& value = *loaded.value;
  const std::uint64_t digest = value.digest();
  const bool in_memory = props.in_memory();
  const bool moves = loaded.row && (loaded.stored.in_memory != in_memory || loaded.stored.kind != loaded.kind);
  if (digest == 0 || (digest == loaded.stored.digest && !moves && loaded.stored.indexing == props.indexing)) {
    if (loaded.tail != nullptr) retire(key, loaded, digest);
    return ok;
  }
  TRY_ASSIGN(const std::string body, value.seal(loaded.parts));
  const std::vector<PartId> ids = sorted_ids(value);
  std::vector<Batch::Change> added;
  std::size_t bytes = 0;  // Of all its rows, if they are in memory.
  const auto count = [&](const Batch::Change& row) {
    bytes += row.key.size() + row.value->size() + memory_row_overhead;
  };
  for (const PartId& id : ids) {
    const bool is_new = moves || !std::ranges::binary_search(loaded.stored_parts, id);
    if (!is_new && !in_memory) continue;
    Batch::Change part{layout::part_row(key, id), {}};
    TRY_ASSIGN(part.value, loaded.parts.get(id));
    count(part);
    if (is_new) added.push_back(std::move(part));
  }

  retire(key, loaded, digest);
  if (moves) erase_rows(key, loaded);
  const bool tombstone = value.tombstone();
  const layout::Head head{loaded.kind,    digest,    context_.wall_clock,
                          tombstone,      in_memory, tombstone ? 0 : value.expires(),
                          props.indexing, body};
  std::vector<Batch::Change> rewritten = layout::derived_rows(key, head, value);
  for (Batch::Change& old : loaded.stored_derived) {
    if (!std::ranges::binary_search(rewritten, old.key, {}, &Batch::Change::key))
      set_row(in_memory, std::move(old.key), nullptr);
  }
  for (const PartId& id : loaded.stored_parts) {
    if (!std::ranges::binary_search(ids, id)) set_row(in_memory, layout::part_row(key, id), nullptr);
  }
  rewritten.push_back({layout::row_in(layout::heads, key.bytes()), row_of(layout::encode_head(head))});
  if (in_memory) {
    std::ranges::for_each(rewritten, count);
    bytes += 2 * (key.bytes().size() + memory_row_overhead);  // In the ring index and in the budget.
    memory_uses_.emplace_back(key, MemoryBudget::Use{context_.lane, value.written(), bytes});
  }
  for (auto* const rows : {&added, &rewritten}) {
    for (auto& [row, content] : *rows) set_row(in_memory, std::move(row), std::move(content));
  }
  if (loaded.stored.digest == 0) set_row(in_memory, layout::ring_row(key), row_of({}));
  return ok;
}

// A change is journaled even if the tail already had it, because its first arrival may not have been synced. The key's
// point stands for it, once the key has been `named` in a part of the journal that no checkpoint under way will delete.
void Editor::journal_change(const Change& change, bool named) {
  const std::size_t before = context_.journal->bytes().size();
  context_.journal->add({named ? std::string_view() : change.key.bytes, change.key.point}, change.copy);
  bytes_ += context_.journal->bytes().size() - before;
}

std::size_t Editor::absorb(std::span<const Change> changes) {
  if (context_.journal == nullptr) return 0;
  Tails& tails = context_.tails;
  std::array<std::pair<std::uint64_t, std::uint64_t>, few_changes> digests;
  std::size_t count = 0;
  for (const std::scoped_lock lock(tails.mutex); count < changes.size(); ++count) {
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
  // Apart, because each atomic add would otherwise wait for the memory that its tail has just written to.
  for (std::size_t i = 0; context_.tree != nullptr && i < count; ++i) {
    context_.tree->change(changes[i].key, digests[i].first, digests[i].second);
  }
  return count;
}

bool Editor::open_tail(const Key& key, const Loaded& loaded, std::string_view copy) {
  // A tail stands on what is on the disk, which readers cannot see while it is only in this commit.
  auto tail = loaded.value->open_tail();
  if (!tail || rows_.contains(layout::row_in(layout::heads, key.bytes())) || !tail->absorb(copy)) return false;
  journal_change({key, copy}, false);
  if (context_.tree != nullptr) context_.tree->change(key, loaded.digest, tail->digest());
  if (loaded.stored.digest == 0) set_row(layout::ring_row(key), row_of({}));
  const std::scoped_lock lock(context_.tails.mutex);
  context_.tails.insert(key, {std::move(tail), false, context_.tails.checkpoints_begun});
  return true;
}

Status Editor::merge(std::span<const Change> changes, std::vector<std::string>& remarks) {
  INVARIANT(changes.size() <= few_changes);
  if (context_.tree != nullptr) context_.tree->prefetch(changes);
  context_.tails.prefetch(changes, true);
  for (std::size_t next = absorb(changes); next < changes.size(); next += 1 + absorb(changes.subspan(next + 1))) {
    TRY_ASSIGN(const Key key, changes[next].checked_key());
    TRY_ASSIGN(std::string remark, merge_in_full(key, changes[next].copy));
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
  return remark;
}

Result<std::string> Editor::update(const Key& key, std::string_view change) {
  TRY_ASSIGN(Loaded loaded, load(key, change));
  if (loaded.differs_in_kind_from(change)) {
    if (loaded.outranks(change) || !loaded.stored.tombstone) return holds_other_kind();
    TRY(loaded.give_way_to(change));
  }
  TRY_ASSIGN(std::string copy, loaded.value->update(change, context_.boot, loaded.parts));
  TRY(save(key, loaded));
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
  if (loaded.tail != nullptr || context_.tails.lingering.contains(key.point())) {
    wants_checkpoint_ = true;
    return false;
  }
  retire(key, loaded, 0);
  erase_rows(key, loaded);
  return true;
}

// What is evicted goes in the same step, so the memory never holds more than a commit beyond its limits.
void Editor::commit_to_memory() {
  if (!context_.topology) return;
  for (const auto& [key, use] : std::exchange(memory_uses_, {})) {
    context_.budget->record(key, use, *context_.topology, context_.wall_clock);
  }
  for (const Key& key : context_.budget->take_evicted(context_.lane)) {
    auto loaded = load(key, {});
    if (!loaded || !loaded->stored.in_memory) continue;
    retire(key, *loaded, 0);
    erase_rows(key, *loaded);
  }
  if (!memory_rows_.empty()) context_.engine.commit_to_memory({take_changes(memory_rows_), {}});
}

Status Editor::commit() {
  if (!rows_.empty()) TRY(context_.engine.commit({take_changes(rows_), basis_}));
  commit_to_memory();
  for (const DigestChange& change : digest_changes_) context_.tree->change(change.key, change.before, change.after);
  if (sealed_.empty()) return ok;
  const std::scoped_lock lock(context_.tails.mutex);
  for (const Key& key : sealed_) context_.tails.erase(key);
  return ok;
}

}  // namespace dendro
