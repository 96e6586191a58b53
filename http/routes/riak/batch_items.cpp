#include "http/routes/riak/batch_items.h"

#include <simdjson.h>

#include <algorithm>

#include "base/base64.h"
#include "base/limits_objects.h"
#include "base/text.h"
#include "formats/text/json_writer.h"
#include "http/object_headers.h"

namespace dendro {
namespace {

using Element = simdjson::dom::element;

template <class T>
Result<T> as(Element element, std::string_view name, const char* expected) {
  T value{};
  if (element.get(value) != simdjson::SUCCESS) return error(Errc::invalid, "{} must be {}", in_quotes(name), expected);
  return value;
}

Result<std::string_view> text_of(Element element, std::string_view name) {
  return as<std::string_view>(element, name, "a string");
}

Status add_term(Content& content, std::string_view field, Element term) {
  if (term.is_int64() || term.is_uint64()) return add_index_entry(content, field, simdjson::minify(term));
  TRY_ASSIGN(const auto text, as<std::string_view>(term, field, "a term, or an array of terms"));
  return add_index_entry(content, field, text);
}

Status add_indexes(Content& content, Element element) {
  TRY_ASSIGN(const auto indexes, as<simdjson::dom::object>(element, "indexes", "an object"));
  for (const auto [field, terms] : indexes) {
    if (!terms.is_array()) {
      TRY(add_term(content, field, terms));
      continue;
    }
    for (const Element term : simdjson::dom::array(terms)) TRY(add_term(content, field, term));
  }
  sort_index_entries(content);
  return ok;
}

Status add_links(Content& content, Element element) {
  TRY_ASSIGN(const auto links, as<simdjson::dom::array>(element, "links", "an array"));
  for (const Element link : links) {
    std::array<std::string_view, 3> names;
    if (link["bucket"].get(names[0]) != simdjson::SUCCESS || link["key"].get(names[1]) != simdjson::SUCCESS ||
        link["tag"].get(names[2]) != simdjson::SUCCESS || names[0].empty() || names[1].empty()) {
      return error(Errc::invalid, "a link must have the strings bucket, key and tag");
    }
    content.links.push_back({std::string(names[0]), std::string(names[1]), std::string(names[2])});
  }
  return ok;
}

// False if it is no member of a value.
Result<bool> read_content_member(Content& content, std::string_view name, Element element) {
  if (name == "indexes") {
    TRY(add_indexes(content, element));
  } else if (name == "links") {
    TRY(add_links(content, element));
  } else if (name == "meta") {
    TRY_ASSIGN(const auto meta, as<simdjson::dom::object>(element, name, "an object"));
    for (const auto [key, value] : meta) {
      TRY_ASSIGN(const auto text, text_of(value, key));
      TRY(add_metadata(content, key, text));
    }
  } else if (name == "value") {
    TRY_ASSIGN(content.value, text_of(element, name));
  } else if (name == "value_base64") {
    TRY_ASSIGN(const auto text, text_of(element, name));
    auto bytes = decode_base64(text);
    if (!bytes) return error(Errc::invalid, "\"value_base64\" is not padded base64");
    content.value = std::move(*bytes);
  } else if (name == "content_type") {
    TRY_ASSIGN(content.content_type, text_of(element, name));
  } else if (name == "content_encoding") {
    TRY_ASSIGN(const auto text, text_of(element, name));
    content.headers.emplace_back("Content-Encoding", text);
  } else {
    return false;
  }
  return true;
}

// False if it is no member of a write.
Result<bool> read_basis_member(Basis& basis, std::string_view name, Element element) {
  if (name != "context" && name != "if_match" && name != "if_none_match") return false;
  TRY_ASSIGN(const auto text, text_of(element, name));
  if (name == "context") {
    TRY_ASSIGN(basis.context, parse_context(text));
  } else {
    (name == "if_match" ? basis.conditions.if_match : basis.conditions.if_none_match) = text;
  }
  return true;
}

Status complete(Content& content, simdjson::dom::object members) {
  const bool is_text = members["value"].error() == simdjson::SUCCESS;
  if (is_text == (members["value_base64"].error() == simdjson::SUCCESS)) {
    return error(Errc::invalid, R"(it must have one of "value" and "value_base64")");
  }
  if (content.content_type.empty())
    content.content_type = is_text ? "text/plain; charset=utf-8" : "application/octet-stream";
  if (media_type(content.content_type).find('/') == std::string_view::npos) {
    return error(Errc::invalid, "{} is not a valid media type", in_quotes(content.content_type));
  }
  const std::size_t bytes = metadata_bytes(content);
  if (bytes <= limits::metadata_bytes) return ok;
  return error(Errc::too_large, "its metadata, indexes and links have {} bytes; the limit is {}", bytes,
               limits::metadata_bytes);
}

Result<BatchItem> parse_item(Element element, BatchVerb verb, const BucketId& bucket, bool url_encoded) {
  BatchItem item;
  std::string_view key;
  if (verb == BatchVerb::put || element.get(key) != simdjson::SUCCESS) {
    simdjson::dom::object members;
    if (element.get(members) != simdjson::SUCCESS || members["key"].get(key) != simdjson::SUCCESS) {
      return error(Errc::invalid, "it must be {}an object with a \"key\"", verb == BatchVerb::put ? "" : "a key, or ");
    }
    for (const auto [name, value] : members) {
      Result<bool> known = name == "key";
      if (verb != BatchVerb::get && !*known) known = read_basis_member(item.basis, name, value);
      if (verb == BatchVerb::put && known && !*known) known = read_content_member(item.content, name, value);
      TRY(known);
      if (!*known) return error(Errc::invalid, "it has the unknown member {}", in_quotes(name));
    }
    if (verb == BatchVerb::put) TRY(complete(item.content, members));
  }
  TRY_ASSIGN(item.key, Key::make(bucket.type, bucket.name, url_encoded ? url_decode(key) : std::string(key)));
  return item;
}

void append_member(std::string& out, std::string_view name, std::string_view text) {
  if (out.back() != '{') out += ',';
  out.append(json_string(name)).append(":").append(json_string(text));
}

void append_indexes(std::string& out, const std::vector<IndexEntry>& entries) {
  out += ",\"indexes\":{";
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    if (entry == entries.begin() || entry[-1].index != entry->index) out.append(json_string(entry->index)).append(":[");
    out += is_integer_index(entry->index) ? decimal_of_term(entry->term) : json_string(entry->term);
    const bool last = entry + 1 == entries.end();
    out += last ? "]}" : entry[1].index == entry->index ? "," : "],";
  }
}

void append_sibling(std::string& out, const Sibling& sibling) {
  const Content& content = sibling.content;
  out += fmt::format(R"({{"vtag":"{}","modified":"{}")", base62(sibling.tag), http_date(sibling.modified));
  if (content.deleted) {
    out += ",\"deleted\":true}";
    return;
  }
  append_member(out, "content_type", content.content_type);
  std::string meta = "{";
  for (const auto& [name, value] : content.headers) {
    const bool is_meta = name.starts_with(meta_prefix);
    append_member(is_meta ? meta : out,
                  is_meta ? std::string_view(name).substr(meta_prefix.size()) : "content_encoding", value);
  }
  if (meta.size() > 1) out.append(",\"meta\":").append(meta).append("}");
  if (!content.indexes.empty()) append_indexes(out, content.indexes);
  for (const Link& link : content.links) {
    out += &link == content.links.data() ? ",\"links\":[{" : ",{";
    append_member(out, "bucket", link.bucket);
    append_member(out, "key", link.key);
    append_member(out, "tag", link.tag);
    out += &link == &content.links.back() ? "}]" : "}";
  }
  const auto is_binary = [](unsigned char byte) { return byte < '\t'; };
  if (simdjson::validate_utf8(content.value) && std::ranges::none_of(content.value, is_binary)) {
    append_member(out, "value", content.value);
  } else {
    out.append(R"(,"value_base64":")").append(encode_base64(content.value)).append("\"");
  }
  out += '}';
}

}  // namespace

Result<BatchLists> parse_batch(std::string& body, const BucketId& bucket, bool url_encoded) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  simdjson::dom::parser parser;
  Element document;
  if (const auto failure = parser.parse(body).get(document)) {
    return error(Errc::invalid, "the body is not JSON: {}", simdjson::error_message(failure));
  }
  const Error misshapen =
      error(Errc::invalid, R"(a batch must be a JSON object with any of the arrays "put", "delete" and "get")");
  if (!document.is_object()) return misshapen;
  BatchLists lists;
  std::size_t count = 0;
  for (const auto [name, items] : simdjson::dom::object(document)) {
    const auto verb = static_cast<std::size_t>(std::ranges::find(batch_verb_names, name) - batch_verb_names.begin());
    if (verb == lists.size() || !items.is_array() || lists[verb]) return misshapen;
    auto& list = lists[verb].emplace();
    for (const Element element : simdjson::dom::array(items)) {
      if (++count > limits::batch_items)
        return error(Errc::too_large, "a batch has at most {} items", limits::batch_items);
      auto item = parse_item(element, static_cast<BatchVerb>(verb), bucket, url_encoded);
      if (!item)
        return error(item.error().code, "{}[{}]: {}; nothing was done", name, list.size(), item.error().message);
      list.push_back(std::move(*item));
    }
  }
  return lists;
}

std::size_t metadata_bytes(const Content& content) {
  return content.content_type.size() + encode(content.headers).size() + encode(content.indexes).size() +
         encode(content.links).size();
}

void append_object_members(std::string& out, const Object& object) {
  out += fmt::format(R"(,"context":"{}","etag":"{}","siblings":[)", context_text(object.clock), entity_tag(object));
  for (const Sibling& sibling : object.siblings) {
    append_sibling(out, sibling);
    out += &sibling == &object.siblings.back() ? ']' : ',';
  }
}

}  // namespace dendro
