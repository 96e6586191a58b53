#include "http/routes/riak/batch_items.h"

#include <simdjson.h>

#include <algorithm>

#include "base/base64.h"
#include "base/limits_objects.h"
#include "base/text.h"
#include "formats/text/json_cursor.h"
#include "formats/url.h"
#include "http/object_headers.h"
#include "http/routes/errors.h"

namespace dendro {
namespace {

using Element = simdjson::dom::element;
using service::BatchItem;
using service::BatchLists;
using service::BatchVerb;

// By BatchVerb.
constexpr std::array<std::string_view, 3> batch_verb_names{"put", "delete", "get"};

template <class T>
Result<T> as(Element element, std::string_view name, const char* expected) {
  T value{};
  if (element.get(value) != simdjson::SUCCESS) return error(Errc::invalid, "{} must be {}", in_quotes(name), expected);
  return value;
}

Result<std::string_view> text_of(Element element, std::string_view name) {
  return as<std::string_view>(element, name, "a string");
}

Status add_term(NewContent& content, std::string_view field, Element term) {
  if (term.is_int64() || term.is_uint64()) return content.add_index_entry(field, simdjson::minify(term));
  TRY_ASSIGN(const auto text, as<std::string_view>(term, field, "a term, or an array of terms"));
  return content.add_index_entry(field, text);
}

Status add_indexes(NewContent& content, Element element) {
  TRY_ASSIGN(const auto indexes, as<simdjson::dom::object>(element, "indexes", "an object"));
  for (const auto [field, terms] : indexes) {
    if (!terms.is_array()) {
      TRY(add_term(content, field, terms));
      continue;
    }
    for (const Element term : simdjson::dom::array(terms)) TRY(add_term(content, field, term));
  }
  content.sort_index_entries();
  return ok;
}

Status add_links(NewContent& content, Element element) {
  TRY_ASSIGN(const auto links, as<simdjson::dom::array>(element, "links", "an array"));
  for (const Element link : links) {
    std::array<std::string_view, 3> names;
    if (link["bucket"].get(names[0]) != simdjson::SUCCESS || link["key"].get(names[1]) != simdjson::SUCCESS ||
        link["tag"].get(names[2]) != simdjson::SUCCESS || names[0].empty() || names[1].empty()) {
      return error(Errc::invalid, "a link must have the strings bucket, key and tag");
    }
    content.add_link({std::string(names[0]), std::string(names[1]), std::string(names[2])});
  }
  return ok;
}

// False if it is no member of a value.
Result<bool> read_content_member(NewContent& content, std::string_view name, Element element) {
  if (name == "indexes") {
    TRY(add_indexes(content, element));
  } else if (name == "links") {
    TRY(add_links(content, element));
  } else if (name == "meta") {
    TRY_ASSIGN(const auto meta, as<simdjson::dom::object>(element, name, "an object"));
    for (const auto [key, value] : meta) {
      TRY_ASSIGN(const auto text, text_of(value, key));
      TRY(content.add_metadata(key, text));
    }
  } else if (name == "value") {
    TRY_ASSIGN(content.value(), text_of(element, name));
  } else if (name == "value_base64") {
    TRY_ASSIGN(const auto text, text_of(element, name));
    auto bytes = decode_base64(text);
    if (!bytes) return error(Errc::invalid, "\"value_base64\" is not padded base64");
    content.value() = std::move(*bytes);
  } else if (name == "content_type") {
    TRY_ASSIGN(const auto text, text_of(element, name));
    content.set_content_type(text);
  } else if (name == "content_encoding") {
    TRY_ASSIGN(const auto text, text_of(element, name));
    content.set_coding(text);
  } else {
    return false;
  }
  return true;
}

// False if it is no member of a write.
Result<bool> read_basis_member(service::Basis& basis, std::string_view name, Element element) {
  if (name != "context" && name != "if_match" && name != "if_none_match") return false;
  TRY_ASSIGN(const auto text, text_of(element, name));
  if (name == "context") {
    TRY_ASSIGN(basis.context, parse_context(text));
  } else {
    (name == "if_match" ? basis.conditions.if_match : basis.conditions.if_none_match) = text;
  }
  return true;
}

Status complete(NewContent& content, simdjson::dom::object members) {
  const bool is_text = members["value"].error() == simdjson::SUCCESS;
  if (is_text == (members["value_base64"].error() == simdjson::SUCCESS)) {
    return error(Errc::invalid, R"(it must have one of "value" and "value_base64")");
  }
  const std::string& content_type = content.get().content_type;
  if (content_type.empty())
    content.set_content_type(is_text ? "text/plain; charset=utf-8" : "application/octet-stream");
  if (media_type(content_type).find('/') == std::string_view::npos) {
    return error(Errc::invalid, "{} is not a valid media type", in_quotes(content_type));
  }
  const std::size_t bytes = service::metadata_bytes(content.get());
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

// Parses a batch item by item. Requires a body that is followed by simdjson's padding.
class BatchParser {
 public:
  BatchParser(std::string_view body, const BucketId& bucket, bool url_encoded)
      : cursor_(body), bucket_(bucket), url_encoded_(url_encoded) {}

  Result<BatchLists> run() {
    BatchLists lists;
    if (!cursor_.take('{')) return misshapen();
    for (bool more = !cursor_.take('}'); more;) {
      std::string_view name;
      const std::string_view key = cursor_.take_value();
      if (!key.starts_with('"') || parse(key).get(name) != simdjson::SUCCESS) return misshapen();
      const auto verb = static_cast<std::size_t>(std::ranges::find(batch_verb_names, name) - batch_verb_names.begin());
      if (verb == lists.size() || lists[verb] || !cursor_.take(':') || !cursor_.take('[')) return misshapen();
      TRY(read_list(static_cast<BatchVerb>(verb), lists[verb].emplace()));
      more = cursor_.take(',');
      if (!more && !cursor_.take('}')) return error(Errc::invalid, "the body is not JSON: its object is not closed");
    }
    if (!cursor_.ended()) return error(Errc::invalid, "the body is not JSON: text follows its end");
    return lists;
  }

 private:
  // More than the metadata of any item has.
  static constexpr std::size_t item_markup_bytes = 4 * limits::metadata_bytes;
  // Beyond this much metadata, an item is only checked now, and parsed again in its turn.
  static constexpr std::size_t kept_metadata_bytes = 8 * limits::mib;

  static Error misshapen() {
    return error(Errc::invalid, R"(a batch must be a JSON object with any of the arrays "put", "delete" and "get")");
  }

  simdjson::simdjson_result<Element> parse(std::string_view text) {
    return parser_.parse(text.data(), text.size(), false);
  }

  Status read_list(BatchVerb verb, std::vector<BatchItem>& list) {
    const std::string_view name = batch_verb_names[static_cast<std::size_t>(verb)];
    for (bool more = !cursor_.take(']'); more;) {
      if (++count_ > limits::batch_items)
        return error(Errc::too_large, "a batch has at most {} items", limits::batch_items);
      auto item = read_item(cursor_.take_value(), verb);
      if (item && !(more = cursor_.take(',')) && !cursor_.take(']'))
        item = error(Errc::invalid, "the body is not JSON: neither a comma nor the array's end follows");
      if (!item)
        return error(item.error().code, "{}[{}]: {}; nothing was done", name, list.size(), item.error().message);
      list.push_back(std::move(*item));
    }
    return ok;
  }

  Result<BatchItem> read_item(std::string_view text, BatchVerb verb) {
    if (text.empty()) return error(Errc::invalid, "the body is not JSON: it ends too early");
    if (text.size() > item_markup_bytes && json_markup_bytes(text) > item_markup_bytes) {
      return error(Errc::too_large, "its metadata, indexes and links have more than the limit of {} bytes",
                   limits::metadata_bytes);
    }
    Element element;
    if (const auto failure = parse(text).get(element))
      return error(Errc::invalid, "the body is not JSON: {}", simdjson::error_message(failure));
    TRY_ASSIGN(BatchItem item, parse_item(element, verb, bucket_, url_encoded_));
    metadata_bytes_ += service::unfolded_bytes(item.content.get());
    if (metadata_bytes_ <= kept_metadata_bytes || verb != BatchVerb::put) return item;
    const auto load = [text, &bucket = bucket_, url_encoded = url_encoded_](BatchItem& loaded) {
      BatchParser again(text, bucket, url_encoded);
      auto whole = parse_item(again.parse(text).value(), BatchVerb::put, bucket, url_encoded);
      loaded.content = std::move(whole->content);
      loaded.basis = std::move(whole->basis);
    };
    return BatchItem{.key = std::move(item.key), .load = load};
  }

  JsonCursor cursor_;
  const BucketId& bucket_;
  bool url_encoded_;
  simdjson::dom::parser parser_;
  std::size_t count_ = 0;
  std::size_t metadata_bytes_ = 0;
};

// A control character takes six bytes in JSON. A long value with many of them is no text, and goes as base64.
bool goes_as_text(std::string_view value) {
  std::size_t controls = 0;
  bool is_binary = false;
  for (const unsigned char byte : value) {
    is_binary |= byte < '\t';
    controls += byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r' ? 1 : 0;
  }
  return !is_binary && controls <= std::max(limits::inline_value_bytes, value.size() / 8) &&
         simdjson::validate_utf8(value);
}

// The entries are in order, so those of one index follow each other.
void write_indexes(JsonWriter& json, const std::vector<IndexEntry>& entries) {
  json.key("indexes").open_object();
  for (auto entry = entries.begin(); entry != entries.end();) {
    const std::string& index = entry->index;
    json.key(index).open_array();
    for (; entry != entries.end() && entry->index == index; ++entry) {
      is_integer_index(index) ? json.raw(decimal_of_term(entry->term)) : json.value(entry->term);
    }
    json.close_array();
  }
  json.close_object();
}

void write_content(JsonWriter& json, const Content& content) {
  json.member("content_type", content.content_type);
  const auto is_meta = [](const auto& header) { return header.first.starts_with(meta_prefix); };
  for (const auto& header : content.headers) {
    if (!is_meta(header)) json.member("content_encoding", header.second);
  }
  if (std::ranges::any_of(content.headers, is_meta)) {
    json.key("meta").open_object();
    for (const auto& header : content.headers) {
      if (is_meta(header)) json.member(std::string_view(header.first).substr(meta_prefix.size()), header.second);
    }
    json.close_object();
  }
  if (!content.indexes.empty()) write_indexes(json, content.indexes);
  if (!content.links.empty()) {
    json.key("links").open_array();
    for (const Link& link : content.links) {
      json.open_object().member("bucket", link.bucket).member("key", link.key).member("tag", link.tag).close_object();
    }
    json.close_array();
  }
  if (goes_as_text(content.value)) {
    json.member("value", content.value);
  } else {
    json.member("value_base64", encode_base64(content.value));
  }
}

// Requires a live one.
void write_object(JsonWriter& json, const Object& object) {
  json.member("context", context_text(object.clock)).member("etag", entity_tag(object)).key("siblings").open_array();
  for (const Sibling& sibling : object.siblings) {
    json.open_object().member("vtag", base62(sibling.tag)).member("modified", http_date(sibling.modified));
    if (sibling.content.deleted) {
      json.member("deleted", true);
    } else {
      write_content(json, sibling.content);
    }
    json.close_object();
  }
  json.close_array();
}

// Its status is the one that a request for that key alone would get.
void write_outcome(JsonWriter& json, BatchVerb verb, const BatchItem& item) {
  if (!item.outcome) {
    const Error& failure = item.outcome.error();
    const int status = http_status(failure);
    json.member("status", status).member("error", failure.message);
    if (status == 503 && verb != BatchVerb::get)
      json.member("outcome", failure.code == Errc::unavailable ? "refused" : "unknown");
  } else if (verb != BatchVerb::put && !item.found) {
    json.member("status", 404);
    if (!item.object.siblings.empty()) json.member("context", context_text(item.object.clock));
  } else if (verb != BatchVerb::get) {
    json.member("status", 204);
  } else {
    write_object(json.member("status", item.object.siblings.size() == 1 ? 200 : 300), item.object);
  }
}

}  // namespace

Result<BatchLists> parse_batch(std::string& body, const BucketId& bucket, bool url_encoded) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  return BatchParser(body, bucket, url_encoded).run();
}

std::string_view BatchReply::next() {
  text_.clear();
  if (verb_ == 0 && item_ == 0) json_.open_object();
  for (; verb_ < lists_.size(); ++verb_, item_ = 0) {
    if (!lists_[verb_]) continue;
    if (item_ == 0) json_.key(batch_verb_names[verb_]).open_array();
    while (item_ < lists_[verb_]->size()) {
      const BatchItem& item = (*lists_[verb_])[item_++];
      json_.open_object().key("key");
      url_encoded_ ? json_.value(url_encode(item.key.name())) : json_.value(item.key.name());
      write_outcome(json_, static_cast<BatchVerb>(verb_), item);
      json_.close_object();
      if (text_.size() >= limits::page_bytes) return text_;
    }
    json_.close_array();
  }
  json_.close_object().end_line();
  return text_;
}

}  // namespace dendro
