#include "http/object_headers.h"

#include <algorithm>
#include <ctime>

#include "base/base64.h"
#include "base/text.h"
#include "formats/url.h"

namespace dendro {
namespace {

constexpr std::string_view index_prefix = "x-riak-index-";
constexpr std::string_view blanks = " \t";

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

Status add_terms(NewContent& content, std::string_view field, std::string_view terms) {
  for (;;) {
    const std::size_t end = end_of_term(terms);
    TRY(content.add_index_entry(field, terms.substr(0, end)));
    if (end == std::string_view::npos) return ok;
    terms.remove_prefix(end + 1);
    skip(terms, blanks);
  }
}

// A link up to the bucket is dropped, as clients send back what they read.
bool add_link(NewContent& content, std::string_view& text, Dialect dialect) {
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
  content.add_link({*bucket, url_decode(path), *tag});
  return true;
}

Status add_links(NewContent& content, std::string_view text, Dialect dialect) {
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

std::optional<std::int64_t> parse_http_date(std::string_view text) {
  std::tm parts{};
  const std::string terminated(text);
  if (strptime(terminated.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &parts) == nullptr) return std::nullopt;
  return timegm(&parts);
}

}  // namespace

Result<Conditions> conditions_in(const Headers& headers, bool writes) {
  Conditions conditions;
  const auto add_tags = [](std::optional<std::string>& tags, std::string_view more) {
    tags = tags.value_or("").append(",").append(more);
  };
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto [name, value] = headers[index];
    if (equals_ignoring_case(name, "If-Match")) {
      add_tags(conditions.if_match, value);
    } else if (equals_ignoring_case(name, "If-None-Match")) {
      add_tags(conditions.if_none_match, value);
    } else if (equals_ignoring_case(name, "If-Modified-Since") && !writes) {
      conditions.if_modified_since = parse_http_date(value);
    } else if (equals_ignoring_case(name, "If-Unmodified-Since")) {
      conditions.if_unmodified_since = parse_http_date(value);
      // To ignore it could overwrite what the client meant to protect.
      if (writes && !conditions.if_unmodified_since) {
        return error(Errc::invalid, "If-Unmodified-Since must be a date as in Last-Modified, not {}", in_quotes(value));
      }
    } else if (equals_ignoring_case(name, "X-Riak-If-Not-Modified") && writes) {
      TRY_ASSIGN(const auto clock, parse_context(value));
      conditions.if_not_modified = clock.value_or(VersionVector());
    }
  }
  return conditions;
}

Result<NewContent> content_in(const Headers& headers, Dialect dialect) {
  NewContent content;
  content.set_content_type(headers.find("Content-Type").value_or(""));
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto [name, value] = headers[index];
    if (equals_ignoring_case(name, "Link")) {
      TRY(add_links(content, value, dialect));
    } else if (equals_ignoring_case(name, coding_name)) {
      content.set_coding(value);
    } else if (starts_ignoring_case(name, meta_prefix)) {
      TRY(content.add_metadata(name.substr(meta_prefix.size()), value));
    } else if (starts_ignoring_case(name, index_prefix)) {
      TRY(add_terms(content, name.substr(index_prefix.size()), value));
    }
  }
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
