#include "coordinator/tables/draft.h"

#include <algorithm>

namespace dendro {

std::string_view Draft::ending() {
  std::string remains;
  if (!options.purges && !state.exists()) remains = record.ending().remains;
  if (!options.purges && state.exists() && !circumstances.matched.empty()) {
    Record last;
    for (const FieldId field : circumstances.matched) last.add({.field = field, .value = state.value(field)});
    last.first = last.horizon = 0;
    last.settle();
    remains = last.encode();
  }
  const Schema& schema = table.schema();
  return delta.keep(Ending{circumstances.now + std::max(schema.deletes_kept, schema.history_span), remains}.encode());
}

}  // namespace dendro
