#include "service/objects/content.h"

#include <cctype>

#include "base/limits_objects.h"
#include "base/text.h"
#include "storage/index.h"

namespace dendro {
namespace {

// What the name of a header can hold.
bool is_token(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(byte)) != std::string_view::npos;
  });
}

bool is_control(unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7F; }

// Without the value, and without the names of indexes, of which there are few.
std::size_t described_bytes(const Content& content) {
  std::size_t bytes = content.content_type.size();
  for (const auto& [name, value] : content.headers) bytes += name.size() + value.size();
  for (const IndexEntry& entry : content.indexes) bytes += entry.term.size();
  for (const Link& link : content.links) bytes += link.bucket.size() + link.key.size() + link.tag.size();
  return bytes;
}

}  // namespace

std::optional<std::string> index_named(std::string_view field) {
  std::string index = lower_case(field);
  if (index.size() > limits::index_name_bytes || !(index.ends_with("_bin") || is_integer_index(index)))
    return std::nullopt;
  return index;
}

std::optional<std::string> term_of(std::string_view index, std::string_view text) {
  return is_integer_index(index) ? integer_term(text) : std::string(text);
}

std::string text_of_term(std::string_view index, std::string_view term) {
  return is_integer_index(index) ? decimal_of_term(term) : std::string(term);
}

Status NewContent::add_index_entry(std::string_view field, std::string_view text) {
  if (field.size() > limits::index_name_bytes || text.size() > limits::index_term_bytes) {
    return error(Errc::invalid, "the index {} has a name of {} bytes and a term of {}; the limits are {} and {}",
                 in_quotes(field), field.size(), text.size(), limits::index_name_bytes, limits::index_term_bytes);
  }
  if (!is_token(field) || std::ranges::any_of(text, is_control) || end_of_term(text) != std::string_view::npos) {
    return error(Errc::invalid, "a header could not carry the term {} of the index {}", in_quotes(text),
                 in_quotes(field));
  }
  auto index = index_named(field);
  if (!index) return error(Errc::invalid, "Unknown field type for field: '{}'.", field);
  auto term = term_of(*index, text);
  if (!term) return error(Errc::invalid, "Could not parse field '{}', value '{}'.", *index, text);
  content_.indexes.push_back({std::move(*index), std::move(*term)});
  return ok;
}

Status NewContent::add_metadata(std::string_view name, std::string_view value) {
  if (!is_token(name) || std::ranges::any_of(value, is_control)) {
    return error(Errc::invalid, "a header could not carry the metadata {}", in_quotes(name));
  }
  std::string header(meta_prefix);
  for (const unsigned char letter : name) {
    header += static_cast<char>(header.back() == '-' ? std::toupper(letter) : std::tolower(letter));
  }
  content_.headers.emplace_back(std::move(header), value);
  return ok;
}

void NewContent::sort_index_entries() {
  auto& entries = content_.indexes;
  std::sort(entries.begin(), entries.end());
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
}

Result<Content> NewContent::finish() && {
  if (content_.content_type.find('/') == std::string::npos) {
    return error(Errc::invalid, "{} is not a valid media type", in_quotes(content_.content_type));
  }
  sort_index_entries();
  // A stored term is a little longer than its text, so this leaves room for all that fits limits::metadata_bytes.
  constexpr std::size_t stored_max = 2 * limits::metadata_bytes;
  if (described_bytes(content_) > stored_max) {
    return error(Errc::too_large, "the metadata, indexes and links have more than {} bytes", stored_max);
  }
  return std::move(content_);
}

}  // namespace dendro
