#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/msgpack.h"
#include "storage/engine/engine.h"
#include "storage/store/layout.h"

namespace dendro {

// The rows that hold a node's own state, which is not replicated. Each call may wait for the disk.

inline constexpr std::string_view identity_row = "identity";
inline constexpr std::string_view document_row = "document";
inline constexpr std::string_view vote_row = "vote";
inline constexpr std::string_view time_row = "time";
inline constexpr std::string_view wiped_row = "wiped";

// Returns once it is synced.
Status save_meta(Engine& engine, std::string_view name, std::string bytes);

template <class T>
Result<std::optional<T>> load_meta(const RowGetter& rows, std::string_view name) {
  TRY_ASSIGN(const Row row, rows(layout::row_in(layout::meta, name)));
  if (!row) return std::optional<T>();
  TRY_ASSIGN(T value, decode<T>(*row, "record of the node's own state"));
  return std::optional(std::move(value));
}

inline RowGetter rows_of(Engine& engine) {
  return [&engine](std::string_view key) { return engine.get(key); };
}

// Refuses a database of a later level than this release knows, and marks a new one with the first level.
Status check_format(Engine& engine);
// From now on, releases that do not know `level` refuse the database. Call it before anything of that level is written.
Status raise_format(Engine& engine, Level level);

}  // namespace dendro
