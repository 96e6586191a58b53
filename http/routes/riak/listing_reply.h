// The reply to a listing of keys or buckets, or to an index query: paged, whole or streamed.
#pragma once

#include <limits>

#include "coordinator/quorum/scan.h"
#include "http/routes/route.h"

namespace dendro {

// Whether the request has encoding=url.
Result<bool> names_are_url_encoded(const Query& query);

enum class ListingStyle : std::uint8_t {
  whole,    // One JSON object.
  objects,  // JSON objects back to back, one in each chunk.
  parts     // JSON objects as the parts of a multipart body.
};

class ListingReply {
 public:
  // `field` names the array in the JSON.
  ListingReply(Context& context, ListingStyle style, std::string_view field)
      : context_(context), style_(style), field_(field), begun_(context.session.loop().now()) {}
  ListingReply(const ListingReply&) = delete;
  ListingReply& operator=(const ListingReply&) = delete;

  // For the route that shows a bucket's properties, as JSON, before its keys. A stream then begins with an object of
  // its own, even if there are none.
  void begin_with_properties(std::string properties) { properties_ = std::move(properties); }
  // Shows {"TERM": "key"} in place of each key.
  void show_terms() { with_terms_ = true; }

  // Each sends the whole reply.
  Task<Status> send_keys(ScanSpec spec);
  Task<Status> send_buckets(BucketRange range);

 private:
  // Reads max_results, continuation, encoding and timeout.
  Status read_parameters();
  bool is_late() const { return timeout_ && context_.session.loop().now() - begun_ >= *timeout_; }
  std::uint32_t page_size() const;
  std::string name_json(std::string_view name) const;
  void write_properties(JsonWriter& json) const;
  void open_names();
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
  std::optional<std::string> properties_;
  std::string boundary_;
  std::string unsent_;
  JsonWriter json_{unsent_};
  bool names_open_ = false;  // An object has been begun, and its array of names.
};

}  // namespace dendro
