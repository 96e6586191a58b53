// The entries that a value has in its bucket's secondary indexes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/msgpack.h"

namespace dendro {

struct IndexEntry {
  std::string index;  // Its name: not empty, and under 64 KiB.
  std::string term;   // Any bytes. Terms sort bytewise.
  DENDRO_FIELDS(index, term)
  bool operator==(const IndexEntry&) const = default;
  bool operator<(const IndexEntry& other) const { return fields() < other.fields(); }
};

// An entry's *place* in its index is one string that sorts by term and then by key. With no name, it is below the
// places of that term and above those of all lower terms.
std::string index_place(std::string_view term, std::string_view name = {});
// Above the places of that term, and below those of all greater terms.
std::string index_place_after(std::string_view term);

struct TermAndName {
  std::string term;
  std::string_view name;
};
Result<TermAndName> split_index_place(std::string_view place);

// A decimal integer of under 64 Ki digits, with or without a sign, as a term that sorts as the numbers do. Empty if
// the text is none.
std::optional<std::string> integer_term(std::string_view decimal);
std::string decimal_of_term(std::string_view term);

}  // namespace dendro
