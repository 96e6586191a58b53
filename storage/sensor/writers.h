// Which operations have delivered a reading, so that undoing one of them takes out only what no other write brought.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace dendro {

// Stands for an operation. Zero is any write that is none, and so cannot be undone.
using WriterTag = std::uint32_t;

// One tag, or two with the lesser in the high half. A reading that has more, or the tag zero, has `lasting`.
enum class Writers : std::uint64_t { lasting = 0 };

constexpr Writers only(WriterTag tag) { return Writers{tag}; }

// The second is zero if there is no second.
constexpr std::array<WriterTag, 2> tags_of(Writers writers) {
  const auto bits = static_cast<std::uint64_t>(writers);
  return {static_cast<WriterTag>(bits), static_cast<WriterTag>(bits >> 32U)};
}

constexpr bool includes(Writers writers, WriterTag tag) {
  return tags_of(writers)[0] == tag || (tag != 0 && tags_of(writers)[1] == tag);
}

constexpr Writers joined(Writers a, Writers b) {
  if (a == b) return a;
  if (a == Writers::lasting || b == Writers::lasting) return Writers::lasting;
  const auto [first, second] = tags_of(a);
  const auto [third, fourth] = tags_of(b);
  if (second == 0 && fourth == 0) return Writers{std::uint64_t{std::min(first, third)} << 32U | std::max(first, third)};
  if (second == 0 && includes(b, first)) return b;
  return fourth == 0 && includes(a, third) ? a : Writers::lasting;
}

// Empty if none is left.
constexpr std::optional<Writers> without(Writers writers, WriterTag tag) {
  if (!includes(writers, tag)) return writers;
  const auto [first, second] = tags_of(writers);
  if (second == 0) return std::nullopt;
  return only(first == tag ? second : first);
}

}  // namespace dendro
