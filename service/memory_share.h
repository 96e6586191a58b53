#pragma once

#include "base/limits_http.h"
#include "http/routes/route.h"

namespace dendro {

// One request's share of limits::buffered_values_bytes, which it holds until it is destroyed. Each call fails with
// Errc::unavailable if the node has no room, or if the caller's token would hold more than half. What is small always
// fits, so that large requests cannot crowd it out.
class BufferShare {
 public:
  // Uploads leave a quarter to the writers of objects.
  static constexpr std::size_t uploads_bytes = limits::buffered_values_bytes / 4 * 3;
  // What a long text counts as: its reader holds no more however long it gets.
  static constexpr std::size_t text_charge_max = uploads_bytes / 10 * 3;

  explicit BufferShare(Context& context) : context_(context) {}
  BufferShare(const BufferShare&) = delete;
  BufferShare& operator=(const BufferShare&) = delete;
  ~BufferShare();

  bool held() const { return bytes_ > 0; }
  Status grow_to(std::size_t bytes) { return charge(bytes, limits::buffered_values_bytes); }
  // Reads the request's whole body into `body`. `what` names it when it is past `limit`.
  Task<Status> read_body(std::string& body, std::size_t limit, const char* what);

  // For an upload, which is worked on as it arrives: appends to `bytes` until they are `enough`. False at its end.
  Task<Result<bool>> read(std::string& bytes, std::size_t enough, std::size_t charge_max = text_charge_max);
  // Counts the text that has come of an upload, where that is more than the upload itself.
  Status count_text(std::size_t bytes) { return charge(std::min(text_ += bytes, text_charge_max), uploads_bytes); }

 private:
  Status charge(std::size_t bytes, std::size_t node_max);

  Context& context_;
  std::size_t bytes_ = 0;
  std::size_t received_ = 0;
  std::size_t text_ = 0;
};

// The readers of uploads know gzip by its first bytes, so this only refuses other codings.
Status check_content_encoding(const Context& context);

}  // namespace dendro
