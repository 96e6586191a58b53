#include "http/routes/riak/listing_reply.h"

#include <algorithm>

#include "base/base64.h"
#include "base/text.h"
#include "http/object_headers.h"
#include "http/routes/gzip_reply.h"
#include "http/routes/riak/riak_routes.h"
#include "service/objects/listings.h"

namespace dendro {
namespace {

constexpr char continuation_format = 1;
// Some clients take an object only from one read of their socket.
constexpr std::size_t object_bytes = 16 * limits::kib;
constexpr std::size_t unstreamed_bytes = 256 * limits::kib;

// In the base64 that needs no escaping in a URL.
std::string continuation_text(std::string_view next) {
  std::string text = encode_base64(continuation_format + std::string(next));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

Result<std::string> parse_continuation(std::string_view given) {
  std::string text(given);
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  const auto bytes = decode_base64(text);
  if (bytes && bytes->starts_with(continuation_format)) return bytes->substr(1);
  return error(Errc::invalid, "Invalid \"continuation\". {} is not one that a reply gave", in_quotes(given));
}

}  // namespace

Result<bool> names_are_url_encoded(const Query& query) {
  const auto encoding = query.find("encoding");
  if (encoding && encoding != "url") return error(Errc::invalid, "encoding must be url, not {}", in_quotes(*encoding));
  return encoding.has_value();
}

Status ListingReply::read_parameters() {
  const Query& query = context_.query;
  TRY_ASSIGN(timeout_, parse_timeout(query));
  if (const auto text = query.find("max_results")) {
    const auto count = parse_unsigned(*text);
    if (count.value_or(0) == 0) {
      return error(Errc::invalid, "Invalid \"max_results\". {} is not a positive integer",
                   count ? "0" : in_quotes(*text));
    }
    left_ = *count;
  }
  if (const std::string_view text = query.find("continuation").value_or(""); !text.empty()) {
    TRY_ASSIGN(next_, parse_continuation(text));
  }
  TRY_ASSIGN(url_encoded_, names_are_url_encoded(query));
  if (url_encoded_) context_.exchange.add_header(name_encoding_header, "url");
  if (style_ == ListingStyle::parts) boundary_ = new_key_name(context_.session.loop());
  return ok;
}

std::uint32_t ListingReply::page_size() const {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(left_, limits::page_entries));
}

// A client cuts a stream at each "}", and decodes it in blocks, so neither that nor any but ASCII is left as it is.
std::string ListingReply::name_json(std::string_view name) const {
  const auto plain = [](unsigned char byte) { return byte >= ' ' && byte < '}' && byte != '"' && byte != '\\'; };
  if (url_encoded_) return '"' + url_encode(name) + '"';
  std::string out;
  if (std::ranges::all_of(name, plain)) return std::move(out.append(1, '"').append(name).append(1, '"'));
  for (const char letter : json_string(name, true)) letter == '}' ? out.append("\\u007d") : out.append(1, letter);
  return out;
}

void ListingReply::write_properties(JsonWriter& json) const {
  if (properties_ && !properties_->empty()) json.key("props").raw(*properties_);
}

void ListingReply::open_names() {
  if (std::exchange(names_open_, true)) return;
  json_.open_object();
  if (style_ == ListingStyle::whole) write_properties(json_);
  json_.key(field_).open_array();
}

Task<Status> ListingReply::write(std::string text) {
  Exchange& exchange = context_.exchange;
  if (!exchange.responded()) {
    exchange.begin(200,
                   style_ == ListingStyle::parts ? "multipart/mixed;boundary=" + boundary_ : std::string(json_type));
    if (style_ == ListingStyle::objects && properties_) {
      const std::string first = json_object([&](JsonWriter& json) { write_properties(json); });
      CO_TRY(co_await exchange.write(first));
    }
  }
  co_return co_await exchange.write(text);
}

Task<Status> ListingReply::write_object(std::string_view json) {
  if (style_ == ListingStyle::objects) return write(std::string(json));
  return write(fmt::format("\r\n--{}\r\nContent-Type: application/json\r\n\r\n{}", boundary_, json));
}

Task<Status> ListingReply::add(const std::vector<Found>& page, std::string_view index) {
  const bool whole = style_ == ListingStyle::whole;
  const std::size_t count = std::min<std::uint64_t>(page.size(), left_);
  for (std::size_t i = 0; i < count; ++i) {
    const Found& found = page[i];
    open_names();
    if (with_terms_) {
      json_.open_object().raw_key(name_json(text_of_term(index, found.term))).raw(name_json(found.name)).close_object();
    } else {
      json_.raw(name_json(found.name));
    }
    if (whole || (unsent_.size() < object_bytes && i + 1 < count)) continue;
    json_.close_array().close_object().restart();
    names_open_ = false;
    CO_TRY(co_await write_object(unsent_));
    unsent_.clear();
  }
  if (count == 0) co_return ok;
  left_ -= count;
  next_ = (index.empty() ? page[count - 1].name : index_place(page[count - 1].term, page[count - 1].name)) + '\0';
  if (whole && unsent_.size() >= unstreamed_bytes) CO_TRY(co_await write(std::exchange(unsent_, {})));
  co_return ok;
}

Task<Status> ListingReply::finish() {
  const auto write_continuation = [&](JsonWriter& json) { json.member("continuation", continuation_text(next_)); };
  if (style_ == ListingStyle::parts) {
    const std::string last = json_object(write_continuation);
    if (left_ == 0) CO_TRY(co_await write_object(last));
    co_return co_await write(fmt::format("\r\n--{}--\r\n", boundary_));
  }
  open_names();
  json_.close_array();
  if (left_ == 0) write_continuation(json_);
  json_.close_object();
  if (style_ == ListingStyle::objects || context_.exchange.responded()) co_return co_await write(std::move(unsent_));
  if (wants_gzip(context_, json_type, unsent_)) {
    unsent_ = co_await gzip(context_, unsent_);
    context_.exchange.add_header("Content-Encoding", "gzip");
    context_.exchange.add_header("Vary", "Accept-Encoding");
  }
  context_.exchange.respond(200, json_type, unsent_);
  co_return ok;
}

// A stream tells of a timeout in its last object. Any other failure is an error, or cuts the reply off.
Task<Status> ListingReply::fail(Error failure) {
  if (!is_late()) co_return failure;
  if (style_ == ListingStyle::whole) co_return Error{Errc::unavailable, std::string(timed_out)};
  CO_TRY(co_await write_object(R"({"error":"timeout"})"));
  if (style_ == ListingStyle::parts) CO_TRY(co_await write(fmt::format("\r\n--{}--\r\n", boundary_)));
  co_return ok;
}

Task<Status> ListingReply::send_keys(ScanSpec spec) {
  CO_TRY(read_parameters());
  spec.from = std::max(spec.from, next_);
  spec.page_entries = page_size();
  spec.abandoned = [this] { return is_late(); };
  const std::string index = spec.index;
  CO_TRY_ASSIGN(Scan scan, co_await service::list_keys(context_.session, std::move(spec)));
  begun_ = context_.session.loop().now();  // The wait for a turn does not count.
  while (left_ > 0) {
    const auto page = co_await scan.next();
    if (!page) co_return co_await fail(page.error());
    if (page->empty()) break;
    CO_TRY(co_await add(*page, index));
  }
  co_return co_await finish();
}

Task<Status> ListingReply::send_buckets(BucketRange range) {
  CO_TRY(read_parameters());
  for (bool more = true; more && left_ > 0;) {
    if (is_late()) co_return co_await fail(Error());
    range.from = next_;
    range.names_max = page_size();
    CO_TRY_ASSIGN(auto names, co_await service::list_bucket_names(context_.session, range));
    more = names.size() == range.names_max;
    std::vector<Found> page;
    for (std::string& name : names) page.push_back({std::move(name), {}, {}});
    CO_TRY(co_await add(page, {}));
  }
  co_return co_await finish();
}

}  // namespace dendro
