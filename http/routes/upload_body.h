#pragma once

#include <string>

#include "base/limits_http.h"
#include "http/routes/route.h"

namespace dendro {

// The body of a request that brings readings. While it lasts, it counts toward the node's buffered bytes.
class UploadBody {
 public:
  // Of those bytes, uploads leave a quarter to the writers of objects.
  static constexpr std::size_t uploads_bytes = limits::buffered_values_bytes / 4 * 3;
  // What a long text counts as: its reader holds no more however long it gets.
  static constexpr std::size_t text_charge_max = uploads_bytes / 10 * 3;

  explicit UploadBody(Context& context) : context_(context) {}
  UploadBody(const UploadBody&) = delete;
  UploadBody& operator=(const UploadBody&) = delete;
  ~UploadBody() { context_.buffered_bytes -= charged_; }

  // Appends to `bytes` until they are `enough`. False at the end of the body.
  Task<Result<bool>> read(std::string& bytes, std::size_t enough, std::size_t charge_max = text_charge_max);
  // Counts the text that has come of the body, where that is more than the body itself.
  Status count_text(std::size_t bytes);

 private:
  Status charge(std::size_t total);

  Context& context_;
  std::size_t received_ = 0;
  std::size_t text_ = 0;
  std::size_t charged_ = 0;
};

// The readers know gzip by its first bytes, so this only refuses other codings.
Status check_content_encoding(const Context& context);

}  // namespace dendro
