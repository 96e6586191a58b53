#include "storage/store/meta.h"

#include "storage/engine/format_mark.h"
#include "storage/store/layout.h"

namespace dendro {

static_assert(format_row.front() == layout::meta);

Status save_meta(Engine& engine, std::string_view name, std::string bytes) {
  Batch batch;
  batch.put(layout::row_in(layout::meta, name), std::move(bytes));
  return engine.commit(batch);
}

Status check_format(Engine& engine) { return raise_format(engine, first_level); }

Status raise_format(Engine& engine, Level level) {
  TRY_ASSIGN(const Row stored, engine.get(format_row));
  if (stored) {
    TRY_ASSIGN(const Level marked, marked_level(*stored));
    if (marked >= level) return ok;
  }
  Batch batch;
  batch.put(std::string(format_row), std::to_string(level));
  return engine.commit(batch);
}

}  // namespace dendro
