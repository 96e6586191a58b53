#include "http/object_headers.h"

#include <algorithm>
#include <cctype>

#include "base/base64.h"
#include "base/limits_objects.h"
#include "base/text.h"
#include "formats/url.h"

namespace dendro {
namespace {

constexpr std::string_view index_prefix = "x-riak-index-";
constexpr std::string_view blanks = " \t";

// What the name of a header can hold.
bool is_token(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(byte)) != std::string_view::npos;
  });
}

bool is_control(unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7F; }

void skip(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

bool take(std::string_view& text, std::string_view expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(expected.size());
  return true;
}

// Takes what precedes `end`, and `end`.
std::optional<std::string> take_name(std::string_view& text, char end) {
  const std::size_t size = text.find(end);
  if (size == std::string_view::npos) return std::nullopt;
  std::string name = url_decode(text.substr(0, size));
  text.remove_prefix(size + 1);
  return name;
}

// Terms are parted by a comma and a blank. A comma alone is part of its term.
std::size_t end_of_term(std::string_view terms) { return std::min(terms.find(", "), terms.find(",\t")); }

Status add_terms(Content& content, std::string_view field, std::string_view terms) {
  for (;;) {
    const std::size_t end = end_of_term(terms);
    TRY(add_index_entry(content, field, terms.substr(0, end)));
    if (end == std::string_view::npos) return ok;
    terms.remove_prefix(end + 1);
    skip(terms, blanks);
  }
}

// A link up to the bucket is dropped, as clients send back what they read.
bool add_link(Content& content, std::string_view& text, Dialect dialect) {
  const std::size_t end = text.find('>');
  if (!take(text, "<") || end == std::string_view::npos) return false;
  std::string_view path = text.substr(0, end - 1);
  text.remove_prefix(end);
  if (!take(text, ";")) return false;
  skip(text, blanks);
  if (take(text, "rel=\"up\"")) return true;
  if (!take(text, "riaktag=\"") || !take(path, dialect == Dialect::legacy ? "/riak/" : "/buckets/")) return false;
  const auto tag = take_name(text, '"');
  const auto bucket = take_name(path, '/');
  if (!tag || !bucket || (dialect == Dialect::current && !take(path, "keys/")) || path.empty()) return false;
  content.links.push_back({*bucket, url_decode(path), *tag});
  return true;
}

Status add_links(Content& content, std::string_view text, Dialect dialect) {
  for (skip(text, ", \t"); !text.empty(); skip(text, ", \t")) {
    if (add_link(content, text, dialect)) continue;
    return error(Errc::invalid, "Invalid Link header. Links must be of the form\n<{}>; riaktag=\"TAG\"",
                 dialect == Dialect::legacy ? "/riak/BUCKET/KEY" : "/buckets/BUCKET/keys/KEY");
  }
  return ok;
}

std::string links_text(const Content& content, std::string_view bucket, Dialect dialect) {
  const std::string_view root = dialect == Dialect::legacy ? "</riak/" : "</buckets/";
  std::string text;
  for (const Link& link : content.links) {
    text += fmt::format("{}{}{}{}>; riaktag=\"{}\", ", root, url_encode(link.bucket),
                        dialect == Dialect::legacy ? "/" : "/keys/", url_encode(link.key), url_encode(link.tag));
  }
  return text.append(root).append(url_encode(bucket)).append(">; rel=\"up\"");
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

Status add_index_entry(Content& content, std::string_view field, std::string_view text) {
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
  content.indexes.push_back({std::move(*index), std::move(*term)});
  return ok;
}

Status add_metadata(Content& content, std::string_view name, std::string_view value) {
  if (!is_token(name) || std::ranges::any_of(value, is_control)) {
    return error(Errc::invalid, "a header could not carry the metadata {}", in_quotes(name));
  }
  std::string header(meta_prefix);
  for (const unsigned char letter : name) {
    header += static_cast<char>(header.back() == '-' ? std::toupper(letter) : std::tolower(letter));
  }
  content.headers.emplace_back(std::move(header), value);
  return ok;
}

void sort_index_entries(Content& content) {
  auto& entries = content.indexes;
  std::sort(entries.begin(), entries.end());
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
}

Result<Content> content_in(const Headers& headers, Dialect dialect) {
  Content content{.content_type = std::string(headers.find("Content-Type").value_or(""))};
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto [name, value] = headers[index];
    if (equals_ignoring_case(name, "Link")) {
      TRY(add_links(content, value, dialect));
    } else if (equals_ignoring_case(name, "Content-Encoding")) {
      content.headers.emplace_back("Content-Encoding", value);
    } else if (starts_ignoring_case(name, meta_prefix)) {
      TRY(add_metadata(content, name.substr(meta_prefix.size()), value));
    } else if (starts_ignoring_case(name, index_prefix)) {
      TRY(add_terms(content, name.substr(index_prefix.size()), value));
    }
  }
  sort_index_entries(content);
  return content;
}

void describe(const Content& content, std::string_view bucket, Dialect dialect, bool as_part,
              const std::function<void(std::string_view name, std::string_view value)>& add) {
  for (const auto& [name, value] : content.headers) add(name, value);
  std::string terms;
  for (auto entry = content.indexes.begin(); entry != content.indexes.end(); ++entry) {
    terms += text_of_term(entry->index, entry->term);
    if (!as_part && entry + 1 != content.indexes.end() && entry[1].index == entry->index) {
      terms += ", ";
    } else {
      add(std::string(index_prefix) + entry->index, std::exchange(terms, {}));
    }
  }
  add("Link", links_text(content, bucket, dialect));
  if (content.deleted) add("X-Riak-Deleted", "true");
}

std::string context_text(const VersionVector& clock) { return encode_base64(encode_context(clock)); }

Result<std::optional<VersionVector>> parse_context(std::string_view text) {
  if (text.empty()) return std::optional<VersionVector>();
  if (const auto bytes = decode_base64(text)) {
    if (auto clock = decode_context(*bytes)) return std::optional(std::move(*clock));
  }
  return error(Errc::invalid, "{} must be one that a read of this key returned, not {}", context_header,
               in_quotes(text));
}

}  // namespace dendro
