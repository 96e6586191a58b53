#pragma once

#include <algorithm>
#include <optional>

#include "base/result.h"
#include "storage/object/object.h"

namespace dendro {

// How a stored Content names its user metadata and its coding.
inline constexpr std::string_view meta_prefix = "X-Riak-Meta-";
inline constexpr std::string_view coding_name = "Content-Encoding";

// The name of an index as it is stored, which is in lower case. Empty unless it ends in "_bin" or "_int".
std::optional<std::string> index_named(std::string_view field);
inline bool is_integer_index(std::string_view index) { return index.ends_with("_int"); }
// A term as it is stored, from its text. Empty if an integer index is given no integer.
std::optional<std::string> term_of(std::string_view index, std::string_view text);
std::string text_of_term(std::string_view index, std::string_view term);

// Where the first of several terms ends, or npos. They are parted by a comma and a blank: a comma alone is part of one.
inline std::size_t end_of_term(std::string_view terms) { return std::min(terms.find(", "), terms.find(",\t")); }

// What a caller wants to store. Metadata and index entries get in only through their checks, which see to it that every
// protocol can show them again.
class NewContent {
 public:
  std::string& value() { return content_.value; }
  const Content& get() const { return content_; }

  void set_content_type(std::string_view type) { content_.content_type = type; }
  void set_coding(std::string_view coding) { content_.headers.emplace_back(coding_name, coding); }
  void add_link(Link link) { content_.links.push_back(std::move(link)); }
  Status add_index_entry(std::string_view field, std::string_view text);
  Status add_metadata(std::string_view name, std::string_view value);
  // Puts the index entries in order, each once.
  void sort_index_entries();

  // Checks the whole, and hands it over.
  Result<Content> finish() &&;

 private:
  Content content_;
};

}  // namespace dendro
