#include "storage/store/tidy.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/limits.h"
#include "storage/kinds.h"
#include "storage/store/layout.h"

namespace dendro {
namespace {

constexpr std::size_t part_id_bytes = 2 * sizeof(std::uint64_t);

// Calls `visit` with the rest of the key and the value of each row in a section, and a batch to add changes to.
template <class Visit>
Status revise_section(Engine& engine, char section, Visit visit) {
  Batch batch;
  const auto cursor = engine.cursor(Walk::once);
  for (cursor->seek(layout::start_of(section)); cursor->valid() && cursor->key().front() == section; cursor->next()) {
    TRY(visit(cursor->key().substr(1), cursor->value(), batch));
    if (batch.changes.size() >= limits::page_entries) TRY(engine.commit(std::exchange(batch, {})));
  }
  TRY(cursor->status());
  return engine.commit(batch);
}

Result<std::vector<PartId>> parts_of(std::string_view head_row) {
  TRY_ASSIGN(const layout::Head head, layout::decode_head(head_row));
  TRY_ASSIGN(const auto value, load_value(head.kind, head.body));
  return layout::parts_in_rows(head, *value);
}

Result<bool> has_all(Engine& engine, const Key& key, const std::vector<PartId>& parts) {
  for (const PartId& id : parts) {
    TRY_ASSIGN(const Row part, engine.get(layout::part_row(key, id)));
    if (!part) return false;
  }
  return true;
}

}  // namespace

Result<std::uint64_t> tidy_salvaged(Engine& engine, bool replicated) {
  for (const char section : {layout::expiries, layout::indexes, layout::tombstones}) {
    TRY(revise_section(engine, section, [&](std::string_view rest, std::string_view /*value*/, Batch& batch) {
      batch.erase(layout::row_in(section, rest));
      return Status(ok);
    }));
  }

  std::uint64_t dropped = 0;
  TRY(revise_section(engine, layout::heads, [&](std::string_view bytes, std::string_view row, Batch& batch) -> Status {
    TRY_ASSIGN(const Key key, Key::from_bytes(bytes));
    TRY_ASSIGN(const layout::Head head, layout::decode_head(row));
    TRY_ASSIGN(const auto value, load_value(head.kind, head.body));
    TRY_ASSIGN(const Row indexed, engine.get(layout::ring_row(key)));
    TRY_ASSIGN(const bool whole, has_all(engine, key, layout::parts_in_rows(head, *value)));
    if (!whole || (!indexed && replicated)) {
      batch.erase(layout::row_in(layout::heads, bytes));
      batch.erase(layout::ring_row(key));
      ++dropped;
      return ok;
    }
    if (!indexed) batch.put(layout::ring_row(key), {});
    std::ranges::move(layout::derived_rows(key, head, *value), std::back_inserter(batch.changes));
    return ok;
  }));

  std::string owner;
  std::vector<PartId> owned;
  TRY(revise_section(
      engine, layout::parts, [&](std::string_view row, std::string_view /*part*/, Batch& batch) -> Status {
        const std::string_view key = row.substr(0, row.size() - std::min(row.size(), part_id_bytes));
        if (key != owner) {
          owner = key;
          owned.clear();
          TRY_ASSIGN(const Row head, engine.get(layout::row_in(layout::heads, key)));
          if (head) {
            TRY_ASSIGN(owned, parts_of(*head));
          }
        }
        const bool used = !owned.empty() &&
                          std::ranges::binary_search(
                              owned, PartId{load_big_endian<std::uint64_t>(row, key.size()),
                                            load_big_endian<std::uint64_t>(row, row.size() - sizeof(std::uint64_t))});
        if (!used) batch.erase(layout::row_in(layout::parts, row));
        return ok;
      }));
  return dropped;
}

}  // namespace dendro
