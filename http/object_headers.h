// An object's metadata, indexes and links, as the headers of a request or a reply.
#pragma once

#include <functional>

#include "net/message/headers.h"
#include "storage/object/object.h"

namespace dendro {

inline constexpr std::string_view context_header = "X-Riak-Vclock";
inline constexpr std::string_view meta_prefix = "X-Riak-Meta-";

// How paths name keys: "/buckets/B/keys/K", or "/riak/B/K".
enum class Dialect : std::uint8_t { current, legacy };

// The name of an index as it is stored, which is in lower case. Empty unless it ends in "_bin" or "_int".
std::optional<std::string> index_named(std::string_view field);
inline bool is_integer_index(std::string_view index) { return index.ends_with("_int"); }
// A term as it is stored, from its text. Empty if an integer index is given no integer.
std::optional<std::string> term_of(std::string_view index, std::string_view text);
std::string text_of_term(std::string_view index, std::string_view term);

// Each checks what it adds.
Status add_index_entry(Content& content, std::string_view field, std::string_view text);
Status add_metadata(Content& content, std::string_view name, std::string_view value);
// Puts the index entries in order, each once.
void sort_index_entries(Content& content);

// All but the value.
Result<Content> content_in(const Headers& headers, Dialect dialect);

// Passes `add` all the headers of `content` but its type. In a part of a multipart body, each term has a line.
void describe(const Content& content, std::string_view bucket, Dialect dialect, bool as_part,
              const std::function<void(std::string_view name, std::string_view value)>& add);

// The text of an X-Riak-Vclock. No text is no context.
std::string context_text(const VersionVector& clock);
Result<std::optional<VersionVector>> parse_context(std::string_view text);

}  // namespace dendro
