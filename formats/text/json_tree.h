// JSON taken apart with nothing lost: members keep their order, and numbers their digits.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dendro {

// The nodes of a tree lie in one array, each before its children.
struct JsonNode {
  enum class Type : std::uint8_t { null, boolean, number, string, array, object };

  class Iterator {
   public:
    explicit Iterator(const JsonNode* node) : node_(node) {}
    const JsonNode& operator*() const { return *node_; }
    void operator++() { node_ += node_->extent; }
    bool operator==(const Iterator&) const = default;

   private:
    const JsonNode* node_;
  };

  Type type = Type::null;
  std::uint32_t extent = 1;  // How many nodes it is, with all under it.
  std::string_view key;      // If it is a member.
  std::string_view text;     // A string's content, or a number or a literal as written.

  // Its elements or members.
  Iterator begin() const { return Iterator(this + 1); }
  Iterator end() const { return Iterator(this + extent); }
  bool is(Type other) const { return type == other; }
  // The last member with this key, or null.
  const JsonNode* find(std::string_view name) const;
  // Empty unless it is a number that is written as an integer, and fits.
  std::optional<std::int64_t> integer() const;
  // As JSON without white space.
  std::string dump() const;
};

class JsonParser {
 public:
  static constexpr std::size_t depth_max = 64;

  JsonParser();
  JsonParser(const JsonParser&) = delete;
  JsonParser& operator=(const JsonParser&) = delete;
  ~JsonParser();

  // The tree lasts until the next call. The error says what is wrong, but not in what.
  Result<const JsonNode*> parse(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// As JSON's grammar has it.
bool is_json_number(std::string_view text);

}  // namespace dendro
