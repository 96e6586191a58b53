// The items of a JSON array or object, as text. What is inside them is not checked.
#pragma once

#include <optional>
#include <string_view>

namespace dendro {

struct JsonItem {
  std::string_view key;  // Without its quotes, and with its escapes. Empty in an array.
  std::string_view value;

  bool is_object() const { return value.starts_with('{'); }
  bool is_array() const { return value.starts_with('['); }
  bool is_string() const { return value.starts_with('"'); }
  bool is_nested() const { return is_object() || is_array(); }
  // A string without its quotes, or a number or a literal.
  std::string_view text() const { return is_string() ? value.substr(1, value.size() - 2) : value; }
};

class JsonItems {
 public:
  JsonItems() = default;
  // Of anything but a whole array or object, it has none.
  explicit JsonItems(std::string_view whole)
      : rest_(JsonItem{{}, whole}.is_nested() ? whole.substr(1) : std::string_view()),
        has_keys_(whole.starts_with('{')) {}

  std::optional<JsonItem> next();
  // After the last: whether the text stopped making sense before its end.
  bool is_malformed() const { return is_malformed_; }

 private:
  std::string_view rest_;
  bool has_keys_ = false;
  bool is_malformed_ = false;
};

// The value at a path such as "a.b" in an object. Empty if there is none.
std::string_view json_at(std::string_view object, std::string_view path);

}  // namespace dendro
