// The value of a record's field, as bytes that say what they are and sort as the values do. No bytes are no value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ring/document/schema.h"

namespace dendro {

// JSON is stored as its text, a time as nanoseconds since 1970, and a boolean as 0 or 1.
std::string text_value(std::string_view text);
std::string integer_value(std::int64_t number);
// Requires a finite number.
std::string real_value(double number);
// The elements are text values.
std::string collection_value(const std::vector<std::string_view>& elements);

// Each is empty for any other kind of value.
std::optional<std::string_view> text_of(std::string_view value);
std::optional<std::int64_t> integer_of(std::string_view value);
std::optional<double> real_of(std::string_view value);
std::optional<std::vector<std::string_view>> elements_of(std::string_view value);

// What a filter or an index looks at: the elements of a collection, or else the value, if there is one.
std::vector<std::string_view> terms_of(std::string_view value);

// The name of a field's index. A bucket's `indexing` is those of all its indexed fields.
std::string index_name(FieldId field);

}  // namespace dendro
