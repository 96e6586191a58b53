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

}  // namespace

struct Editor::Loaded {
  Kind kind;
  std::unique_ptr<Value> value;
  Parts parts;
  // As on disk:
  std::uint64_t stored_digest = 0;
  std::vector<PartId> stored_parts;
  bool stored_tombstone = false;
  // With the tail:
  std::uint64_t digest = 0;
  Tails::Entry* tail = nullptr;
};

Result<Row> Editor::get_row(const std::string& row) {
  if (const auto found = rows_.find(row); found != rows_.end()) return found->second;
  return context_.engine.get(row);
}

void Editor::set_row(std::string row, Row value) {
  bytes_ += row.size() + (value ? value->size() : 0);
  rows_.insert_or_assign(std::move(row), std::move(value));
}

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
  loaded.stored_digest = loaded.digest = head.digest;
  loaded.stored_parts = sorted_ids(*loaded.value);
  loaded.stored_tombstone = row && loaded.value->tombstone();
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

Status Editor::save(const Key& key, Loaded& loaded) {
  const std::uint64_t digest = loaded.value->digest();
  if (digest == loaded.stored_digest) {
    if (loaded.tail != nullptr) retire(key, loaded, digest);
    return ok;
  }
  TRY_ASSIGN(const std::string body, loaded.value->seal(loaded.parts));
  const std::vector<PartId> ids = sorted_ids(*loaded.value);
  std::vector<std::pair<PartId, Row>> added;
  for (const PartId& id : ids) {
    if (std::ranges::binary_search(loaded.stored_parts, id)) continue;
    TRY_ASSIGN(Row part, loaded.parts.get(id));
    added.emplace_back(id, std::move(part));
  }

  retire(key, loaded, digest);
  for (auto& [id, part] : added) set_row(layout::part_row(key, id), std::move(part));
  for (const PartId& id : loaded.stored_parts) {
    if (!std::ranges::binary_search(ids, id)) set_row(layout::part_row(key, id), nullptr);
  }
  set_row(layout::row_in(layout::heads, key.bytes()),
          row_of(layout::encode_head({loaded.kind, digest, context_.wall_clock, body})));
  if (loaded.stored_digest == 0) set_row(layout::index_row(key), row_of({}));
  if (loaded.value->tombstone() != loaded.stored_tombstone) {
    set_row(layout::row_in(layout::tombstones, key.bytes()), loaded.stored_tombstone ? nullptr : row_of({}));
  }
  return ok;
}

// A change is logged even if the tail already had it, because its first arrival may not have been synced. The key's
// point stands for it, once the key has been `named` in a part of the log that no checkpoint under way will delete.
void Editor::log_change(const Change& change, bool named) {
  const std::size_t before = context_.log->bytes().size();
  context_.log->add({named ? std::string_view() : change.key.bytes, change.key.point}, change.copy);
  bytes_ += context_.log->bytes().size() - before;
}

std::size_t Editor::absorb(std::span<const Change> changes) {
  if (context_.log == nullptr) return 0;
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
    log_change(changes[count],
               std::exchange(entry->checkpoints_begun, tails.checkpoints_begun) == tails.checkpoints_begun);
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
  log_change({key, copy}, false);
  if (context_.tree != nullptr) context_.tree->change(key, loaded.digest, tail->digest());
  if (loaded.stored_digest == 0) set_row(layout::index_row(key), row_of({}));
  const std::scoped_lock lock(context_.tails.mutex);
  context_.tails.insert(key, {std::move(tail), false, context_.tails.checkpoints_begun});
  return true;
}

Status Editor::merge(std::span<const Change> changes, std::vector<std::string>& remarks) {
  INVARIANT(changes.size() <= few_changes);
  if (context_.tree != nullptr) context_.tree->prefetch(changes);
  context_.tails.prefetch(changes);
  context_.tails.prefetch_ends(changes);
  for (std::size_t next = absorb(changes); next < changes.size(); next += 1 + absorb(changes.subspan(next + 1))) {
    TRY_ASSIGN(const Key key, changes[next].checked_key());
    TRY_ASSIGN(std::string remark, merge_in_full(key, changes[next].copy));
    if (!remark.empty()) remarks.push_back(std::move(remark));
  }
  return ok;
}

Result<std::string> Editor::merge_in_full(const Key& key, std::string_view copy) {
  TRY_ASSIGN(Loaded loaded, load(key, copy));
  if (context_.log != nullptr && context_.tails.has_room_for(key) && open_tail(key, loaded, copy)) return std::string();
  TRY_ASSIGN(std::string remark, loaded.value->merge(copy, loaded.parts));
  TRY(save(key, loaded));
  return remark;
}

Result<std::string> Editor::update(const Key& key, std::string_view change) {
  TRY_ASSIGN(Loaded loaded, load(key, change));
  TRY_ASSIGN(std::string copy, loaded.value->update(change, context_.boot, loaded.parts));
  TRY(save(key, loaded));
  return copy;
}

Status Editor::seal(const Key& key) {
  if (tail_of(key) == nullptr) return ok;
  TRY_ASSIGN(Loaded loaded, load(key, {}));
  return save(key, loaded);
}

Result<bool> Editor::drop(const Key& key, std::uint64_t digest) {
  TRY_ASSIGN(const Loaded loaded, load(key, {}));
  if (loaded.digest != digest && loaded.digest != 0) return false;
  if (loaded.tail != nullptr || context_.tails.lingering.contains(key.point())) {
    wants_checkpoint_ = true;
    return false;
  }
  retire(key, loaded, 0);
  for (const PartId& id : loaded.stored_parts) set_row(layout::part_row(key, id), nullptr);
  set_row(layout::row_in(layout::heads, key.bytes()), nullptr);
  set_row(layout::index_row(key), nullptr);
  if (loaded.stored_tombstone) set_row(layout::row_in(layout::tombstones, key.bytes()), nullptr);
  return true;
}

Status Editor::commit() {
  if (!rows_.empty()) {
    Batch batch{{}, basis_};
    batch.changes.reserve(rows_.size());
    while (!rows_.empty()) {
      auto row = rows_.extract(rows_.begin());
      batch.changes.push_back({std::move(row.key()), std::move(row.mapped())});
    }
    std::ranges::sort(batch.changes, {}, &Batch::Change::key);
    TRY(context_.engine.commit(batch));
  }
  for (const DigestChange& change : digest_changes_) context_.tree->change(change.key, change.before, change.after);
  if (sealed_.empty()) return ok;
  const std::scoped_lock lock(context_.tails.mutex);
  for (const Key& key : sealed_) context_.tails.erase(key);
  return ok;
}

}  // namespace dendro
