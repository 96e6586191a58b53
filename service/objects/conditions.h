// Conditional requests on objects.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/runtime.h"
#include "storage/object/object.h"

namespace dendro {

// Always 11 letters and digits.
std::string base62(std::uint64_t number);

// Both require a live object. Without quotes: the one sibling's vtag, or else one that stands for them all.
std::string entity_tag(const Object& object);
std::int64_t last_modified(const Object& object);

// 22 letters and digits.
std::string new_key_name(Loop& loop);

// What a request asks of the object as it is. It owns its text.
struct Conditions {
  std::optional<std::string> if_match;              // Entity tags with commas between, or "*".
  std::optional<std::string> if_none_match;         // Likewise.
  std::optional<std::int64_t> if_unmodified_since;  // In seconds since 1970.
  std::optional<std::int64_t> if_modified_since;
  std::optional<VersionVector> if_not_modified;

  bool any() const { return if_match || if_none_match || if_unmodified_since || if_modified_since || if_not_modified; }

  // Errc::conflict, with Cause::unmet_condition for all but `if_not_modified`.
  Status check(const Object& object, bool writes) const;
  // True if a read need not send the object again. Requires a live object.
  bool client_has(const Object& object) const;
};

}  // namespace dendro
