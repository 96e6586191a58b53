// The one place that lists the kinds of value.
#pragma once

#include "ring/key.h"
#include "storage/value.h"

namespace dendro {

// An empty head gives the empty value.
Result<std::unique_ptr<Value>> load_value(Kind kind, std::string_view head);
// What Value::answer would give, if the kind can tell that from the head for less than it takes to load the value.
std::optional<Result<std::string>> answer_unloaded(Kind kind, std::string_view head, std::string_view question);
// Null for empty bytes, which stand for every key.
Result<std::unique_ptr<KeyFilter>> load_key_filter(std::string_view bytes);
// True for keys whose merges may be long, and which therefore have lanes of their own.
inline bool is_bulky(KeyView key) {
  constexpr std::string_view start("\0\7sensors", 9);
  static_assert(start.substr(2) == sensors_type);
  return key.bytes.starts_with(start);
}

}  // namespace dendro
