// The reply to a listing of keys or buckets, or to an index query: paged, whole or streamed.
#pragma once

#include <limits>

#include "coordinator/objects/buckets.h"
#include "http/routes/route.h"

namespace dendro {

// In reply to `encoding=url`, which other servers pass over.
inline constexpr std::string_view name_encoding_header = "X-Dendro-Encoding";
// Whether the request has encoding=url.
Result<bool> names_are_url_encoded(const Query& query);

enum class ListingStyle : std::uint8_t {
  whole,    // One JSON object.
  objects,  // JSON objects back to back, one in each chunk.
  parts     // JSON objects as the parts of a multipart body.
};

class ListingReply {
 public:
  // Reads max_results, continuation, encoding and timeout. `field` names the array in the JSON.
  static Result<ListingReply> make(Context& context, ListingStyle style, std::string_view field);

  // Members of the JSON, with commas between, that come before the names. A stream has them in an object of their own.
  void begin_with(std::string members) { preamble_ = std::move(members); }
  // Shows {"TERM": "key"} in place of each key.
  void show_terms() { with_terms_ = true; }

  // Each sends the whole reply.
  Task<Status> send_keys(ScanSpec spec);
  Task<Status> send_buckets(BucketRange range);

 private:
  ListingReply(Context& context, ListingStyle style, std::string_view field)
      : context_(context), style_(style), field_(field), begun_(context.loop.now()) {}

  bool is_late() const { return timeout_ && context_.loop.now() - begun_ >= *timeout_; }
  std::uint32_t page_size() const;
  void append_name(std::string& out, std::string_view name) const;
  std::string opening() const;
  Task<Status> write(std::string text);
  Task<Status> write_object(std::string_view json);
  Task<Status> add(const std::vector<Found>& page, std::string_view index);
  Task<Status> finish();
  Task<Status> fail(Error failure);

  Context& context_;
  ListingStyle style_;
  std::string_view field_;
  Duration begun_;
  std::optional<Duration> timeout_;
  std::uint64_t left_ = std::numeric_limits<std::uint64_t>::max();
  std::string next_;  // The least name or place that has not been shown.
  bool url_encoded_ = false;
  bool with_terms_ = false;
  std::optional<std::string> preamble_;
  std::string boundary_;
  std::string unsent_;  // Of a whole reply.
  bool empty_ = true;
};

}  // namespace dendro
