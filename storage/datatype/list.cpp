#include "storage/datatype/list.h"

#include <algorithm>

#include "storage/datatype/paths.h"

namespace dendro {

std::pair<std::size_t, std::size_t> resolve(ItemRange range, std::size_t length) {
  const auto size = static_cast<std::int64_t>(length);
  const std::int64_t begin = std::clamp<std::int64_t>(range.start < 0 ? range.start + size : range.start, 0, size);
  const std::int64_t last = range.stop < 0 ? range.stop + size : std::min(range.stop, size - 1);
  return {begin, std::max(begin, last + 1)};
}

ListView::ListView(const EntryStore& entries, std::string_view node, Parts& parts)
    : entries_(entries), all_(PathRange::under(element_path(node))), parts_(parts) {}

// No item is ever superseded, so the store's count is exact.
std::size_t ListView::length() const { return entries_.count() - entries_.roots().size(); }

Result<std::vector<Entry>> ListView::walk(std::size_t skipped, std::size_t count, Direction direction) const {
  std::vector<Entry> found;
  const auto take = [&](const Entry& entry) {
    if (skipped == 0) found.push_back(entry);
    skipped -= skipped > 0 ? 1 : 0;
    return found.size() < count;
  };
  if (count > 0) TRY(entries_.scan(all_, direction, take, parts_));
  return found;
}

Result<std::vector<Entry>> ListView::items(ItemRange range) const {
  const std::size_t size = length();
  const auto [begin, end] = resolve(range, size);
  if (begin <= size - end) return walk(begin, end - begin, Direction::forward);
  TRY_ASSIGN(std::vector<Entry> found, walk(size - end, end - begin, Direction::backward));
  std::ranges::reverse(found);
  return found;
}

Result<std::vector<std::string>> ListView::room_for(std::size_t count, Direction direction, Dot dot) const {
  const bool at_back = direction == Direction::forward;
  TRY_ASSIGN(const std::vector<Entry> outermost, walk(0, 1, at_back ? Direction::backward : Direction::forward));
  std::uint64_t position = std::uint64_t{1} << 63U;
  if (!outermost.empty() && outermost.front().path.size() >= all_.from.size() + sizeof position) {
    position = load_big_endian<std::uint64_t>(outermost.front().path, all_.from.size());
  }
  position = at_back ? position + 1 : position - count;
  std::vector<std::string> paths(count, all_.from);
  for (std::string& path : paths) {
    for (const std::uint64_t number : {position++, dot.actor}) append_big_endian(path, number);
    append_big_endian(path, static_cast<std::uint32_t>(dot.counter));
  }
  return paths;
}

Result<PathRange> ListView::end_range(std::size_t count, Direction from) const {
  const auto last = static_cast<std::int64_t>(count) - 1;
  const bool front = from == Direction::forward;
  TRY_ASSIGN(const std::vector<Entry> inner, items(front ? ItemRange{last, last} : ItemRange{-last - 1, -last - 1}));
  if (inner.empty()) return error(Errc::corrupt, "a list is shorter than its count");
  const PathRange own = PathRange::only(inner.front().path);
  return front ? PathRange{all_.from, own.to} : PathRange{own.from, all_.to};
}

}  // namespace dendro
