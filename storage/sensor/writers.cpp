#include "storage/sensor/writers.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"

namespace dendro {

static_assert(std::endian::native == std::endian::little);

std::span<const WriterTag> Writers::tags() const {
  return {tags_.begin(), std::find(tags_.begin() + 1, tags_.end(), 0)};
}

bool Writers::includes(WriterTag tag) const { return std::ranges::count(tags(), tag) > 0; }

Writers Writers::joined(const Writers& other) const {
  Writers both;
  if (lasting() || other.lasting()) return both;
  std::array<WriterTag, 2 * tags_max> all{};
  const std::span<const WriterTag> united(all.begin(), std::ranges::set_union(tags(), other.tags(), all.begin()).out);
  if (united.size() <= tags_max) std::ranges::copy(united, both.tags_.begin());
  return both;
}

std::optional<Writers> Writers::without(WriterTag tag) const {
  if (*this == Writers(tag)) return std::nullopt;
  Writers rest;
  std::ranges::remove_copy(tags(), rest.tags_.begin(), tag);
  return rest;
}

std::uint64_t Writers::digest() const {
  if (lasting()) return 0;
  std::uint64_t sum = 0;
  for (const WriterTag tag : tags()) sum += mix64(tag);
  return sum;
}

std::string_view Writers::bytes() const { return {reinterpret_cast<const char*>(tags_.data()), tags().size_bytes()}; }

Result<Writers> Writers::from_bytes(std::string_view bytes) {
  Writers writers;
  bytes.copy(reinterpret_cast<char*>(writers.tags_.data()), sizeof writers.tags_);
  const auto tags = writers.tags();
  const bool ascends = std::ranges::adjacent_find(tags, std::greater_equal{}) == tags.end();
  if (ascends && writers.bytes() == bytes && (!writers.lasting() || tags.size() == 1)) return writers;
  return error(Errc::corrupt, "the writers of a reading are malformed");
}

}  // namespace dendro
