// Picks the entries of an index whose terms, or the keys whose names, contain a match of a regular expression.
#pragma once

#include "storage/value.h"

namespace dendro {

// The syntax is RE2's, and it matches bytes. Errc::invalid says what is wrong with the pattern.
Result<std::string> encode_term_filter(std::string_view pattern, bool of_keys);
Result<std::unique_ptr<KeyFilter>> load_term_filter(std::string_view bytes);

}  // namespace dendro
