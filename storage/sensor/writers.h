// Which operations have delivered a reading, so that undoing one of them takes out only what no other write brought.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/result.h"

namespace dendro {

// Stands for an operation. Zero is any write that is none, and so cannot be undone.
using WriterTag = std::uint32_t;

// A set of tags. With the tag zero, or more than it has room for, it is *lasting*: its only tag is then zero.
class Writers {
 public:
  // Enough for a file that is read twice a day, for as long as the first of those can be undone by default.
  static constexpr std::size_t tags_max = 14;

  Writers() = default;
  explicit Writers(WriterTag tag) : tags_{tag} {}
  bool operator==(const Writers&) const = default;

  bool lasting() const { return tags_[0] == 0; }
  // In ascending order.
  std::span<const WriterTag> tags() const;
  bool includes(WriterTag tag) const;
  Writers joined(const Writers& other) const;
  // Empty if none is left.
  std::optional<Writers> without(WriterTag tag) const;
  // Zero if it is lasting.
  std::uint64_t digest() const;

  std::string_view bytes() const;
  static Result<Writers> from_bytes(std::string_view bytes);

 private:
  std::array<WriterTag, tags_max> tags_{};  // Zeros follow them.
};

}  // namespace dendro
