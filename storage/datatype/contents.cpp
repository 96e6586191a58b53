#include "storage/datatype/contents.h"

#include "storage/datatype/big_integer.h"
#include "storage/datatype/paths.h"
#include "storage/datatype/sketch.h"

namespace dendro {
namespace {

void combine(std::string& payload, std::string_view other) {
  if (payload.empty() || other.empty()) {
    payload.append(other);
  } else if (has_tag(payload, Payload::total)) {
    payload.replace(1, std::string::npos,
                    add_decimals(std::string_view(payload).substr(1), other.substr(1)).value_or("0"));
  } else if (has_tag(payload, Payload::registers)) {
    raise_registers(payload, other);
  } else if (other > payload) {
    payload = other;
  }
}

}  // namespace

Result<Contents> read_contents(const DotMap& map, const std::optional<ItemRange>& range, Parts& parts) {
  Contents contents;
  const auto note_actor = [&](const Entry& entry) {
    if (!contents.clock.covers(entry.dot)) contents.clock.add({entry.dot.actor, map.clock().counter(entry.dot.actor)});
  };
  std::ranges::for_each(map.entries().roots(), note_actor);
  if (range) {
    const ListView list(map.entries(), root_node, parts);
    TRY_ASSIGN(const std::vector<Entry> items, list.items(*range));
    std::ranges::for_each(items, note_actor);
    for (const Entry& item : items) pack_entry(contents.entries, {item.path, {}, item.payload});
    contents.length = list.length();
    return contents;
  }
  std::string_view path;
  std::string payload;
  const auto finish_path = [&] {
    if (!path.empty()) pack_entry(contents.entries, {path, {}, payload});
    payload.clear();
  };
  const auto take = [&](const Entry& entry) {
    if (entry.path != path) finish_path();
    path = entry.path;
    note_actor(entry);
    combine(payload, entry.payload);
    return true;
  };
  TRY(map.entries().scan(PathRange::under(root_node), Direction::forward, take, parts));
  finish_path();
  return contents;
}

}  // namespace dendro
