#include "storage/store/value_rows.h"

#include <algorithm>

namespace dendro {
namespace {

// About what a row takes in memory, beside its bytes.
constexpr std::size_t memory_row_overhead = 160;

std::size_t memory_of(const std::string& row, const Row& value) {
  return row.size() + value->size() + memory_row_overhead;
}

}  // namespace

StoredRows stored_rows(const Key& key, Row head_row, const layout::Head& head, const Value& value) {
  StoredRows stored{.head_row = std::move(head_row),
                    .head = head,
                    .parts = layout::parts_in_rows(head, value),
                    .usage = Usage::of(key, head, value)};
  if (stored.head_row) stored.derived = layout::derived_rows(key, head, value);
  return stored;
}

Result<PartRows> collect_parts(const Key& key, const Value& value, Parts& parts, std::span<const PartId> kept,
                               Tier tier) {
  PartRows rows{.ids = layout::parts_in_rows({}, value)};
  for (const PartId& id : rows.ids) {
    const bool is_new = !std::ranges::binary_search(kept, id);
    if (!is_new && tier == Tier::disk) continue;  // In memory it is fetched all the same, to be counted.
    Batch::Change part{layout::part_row(key, id), {}};
    TRY_ASSIGN(part.value, parts.get(id));
    rows.memory += memory_of(part.key, part.value);
    if (is_new) rows.added.push_back(std::move(part));
  }
  return rows;
}

Row PartRows::take_for_head() {
  if (ids.size() != 1 || added.size() != 1) return nullptr;
  if (const std::size_t size = added.front().value->size(); size == 0 || size > limits::inline_part_bytes)
    return nullptr;
  return std::exchange(*this, {}).added.front().value;
}

void ValueWriter::write_parts(PartRows parts) {
  for (const PartId& id : stored_.parts) {
    if (!std::ranges::binary_search(parts.ids, id)) rows_.erase(tier_, layout::part_row(key_, id));
  }
  for (auto& [row, value] : parts.added) rows_.put(tier_, std::move(row), std::move(value));
  memory_ += parts.memory;
}

void ValueWriter::write_derived(const layout::Head& head, const Value& value) {
  std::vector<Batch::Change> derived = layout::derived_rows(key_, head, value);
  for (Batch::Change& old : stored_.derived) {
    if (!std::ranges::binary_search(derived, old.key, {}, &Batch::Change::key)) rows_.erase(tier_, std::move(old.key));
  }
  for (auto& [row, content] : derived) put(std::move(row), std::move(content));
}

void ValueWriter::write_head(const layout::Head& head) {
  put(layout::row_in(layout::heads, key_.bytes()), std::make_shared<const std::string>(layout::encode_head(head)));
  if (stored_.head.digest == 0) add_to_ring_index(rows_, tier_, key_);
}

// The key is held twice more: in the ring index, and by the budget.
std::size_t ValueWriter::memory() const { return memory_ + 2 * (key_.bytes().size() + memory_row_overhead); }

void ValueWriter::put(std::string row, Row value) {
  memory_ += memory_of(row, value);
  rows_.put(tier_, std::move(row), std::move(value));
}

void add_to_ring_index(PendingRows& rows, Tier tier, const Key& key) {
  rows.put(tier, layout::ring_row(key), std::make_shared<const std::string>());
}

void erase_stored(PendingRows& rows, const Key& key, StoredRows& stored) {
  const Tier tier = stored.tier();
  for (const PartId& id : stored.parts) rows.erase(tier, layout::part_row(key, id));
  for (Batch::Change& derived : stored.derived) rows.erase(tier, std::move(derived.key));
  rows.erase(tier, layout::row_in(layout::heads, key.bytes()));
  rows.erase(tier, layout::ring_row(key));
  stored = {};
}

}  // namespace dendro
