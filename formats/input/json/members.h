// Takes JSON Lines apart, one at a time.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/input/read_options.h"

namespace dendro {

struct JsonMember {
  std::string key;
  std::string_view text;  // Of a string, its content. Empty for null.
  bool is_string = false;
  bool is_nested = false;
  // For the caller, who is told here when the key differs from the last line's at this place.
  bool is_new = true;
  Role role = Role::left_out;
  std::size_t column = 0;
};

class JsonLineReader {
 public:
  JsonLineReader(std::string_view text, const ReadOptions& options);
  ~JsonLineReader();

  // Moves to the next line that is not blank. False at the end.
  bool next();
  // The members last until the next call.
  Status parse();

  std::span<JsonMember> members() { return {members_.data(), count_}; }
  std::uint64_t lines() const { return lines_; }
  std::size_t bytes_left() const { return rest_.size(); }

 private:
  struct Parser;

  const ReadOptions& options_;
  std::string_view rest_;
  std::string_view line_;
  std::uint64_t lines_ = 0;
  std::unique_ptr<Parser> parser_;
  std::vector<JsonMember> members_;
  std::size_t count_ = 0;
};

}  // namespace dendro
