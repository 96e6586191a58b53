#include "storage/store/meta.h"

#include "base/text.h"
#include "storage/store/layout.h"

namespace dendro {
namespace {

// In decimal digits, as every release must be able to name a level that it does not know.
constexpr std::string_view format_row = "format";

}  // namespace

Result<Row> load_meta_bytes(Engine& engine, std::string_view name) {
  return engine.get(layout::row_in(layout::meta, name));
}

Status save_meta(Engine& engine, std::string_view name, std::string bytes) {
  Batch batch;
  batch.put(layout::row_in(layout::meta, name), std::move(bytes));
  return engine.commit(batch);
}

Status check_format(Engine& engine) { return raise_format(engine, first_level); }

Status raise_format(Engine& engine, Level level) {
  TRY_ASSIGN(const Row stored, load_meta_bytes(engine, format_row));
  if (stored) {
    const auto marked = parse_unsigned(*stored);
    if (!marked || *marked > newest_level) {
      return error(Errc::too_new,
                   "the data folder has format {}, and this release of Dendro reads only up to format {}: "
                   "start it with the newer release that wrote it",
                   *stored, newest_level);
    }
    if (*marked >= level) return ok;
  }
  return save_meta(engine, format_row, std::to_string(level));
}

}  // namespace dendro
