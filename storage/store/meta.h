#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/msgpack.h"
#include "storage/engine/engine.h"

namespace dendro {

// The rows that hold a node's own state, which is not replicated. Each call may wait for the disk.

inline constexpr std::string_view identity_row = "identity";
inline constexpr std::string_view document_row = "document";
inline constexpr std::string_view vote_row = "vote";

// Null if there is none.
Result<Row> load_meta_bytes(Engine& engine, std::string_view name);
// Returns once it is synced.
Status save_meta(Engine& engine, std::string_view name, std::string bytes);

template <class T>
Result<std::optional<T>> load_meta(Engine& engine, std::string_view name) {
  TRY_ASSIGN(const Row row, load_meta_bytes(engine, name));
  if (!row) return std::optional<T>();
  TRY_ASSIGN(T value, decode<T>(*row, "record of the node's own state"));
  return std::optional(std::move(value));
}

// Refuses a database of a later level than this release knows, and marks a new one with the first level.
Status check_format(Engine& engine);
// From now on, releases that do not know `level` refuse the database. Call it before anything of that level is written.
Status raise_format(Engine& engine, Level level);

}  // namespace dendro
