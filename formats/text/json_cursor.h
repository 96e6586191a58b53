// Finds where JSON values end, without taking them apart. A parser's tables take many times the size of a text, so a
// large one is cut up with this, and parsed value by value.
#pragma once

#include <string_view>

namespace dendro {

// The length of the value that `text` begins with, or npos if it may go on.
std::size_t json_value_size(std::string_view text);
// The bytes that are neither blanks nor the content of strings. A parser's tables grow with these.
std::size_t json_markup_bytes(std::string_view text);

// Each call first passes over blanks.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view text) : rest_(text) {}

  // Takes the mark, if it comes next.
  bool take(char mark);
  // Empty if no value ends here. What is inside it is not checked.
  std::string_view take_value();
  bool ended();
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace dendro
