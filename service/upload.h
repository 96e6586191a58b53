#pragma once

#include <algorithm>

#include "service/session.h"

namespace dendro {

// Reads an upload that is worked on as it arrives, and charges it to the session's input.
class UploadReader {
 public:
  // What a long text counts as: its reader holds no more however long it gets.
  static constexpr std::size_t text_charge_max = MemoryShare::uploads_bytes / 10 * 3;

  explicit UploadReader(Session& session) : session_(session) {}

  // Appends to `bytes` until they are `enough`. False at the upload's end.
  Task<Result<bool>> read(std::string& bytes, std::size_t enough, std::size_t charge_max = text_charge_max);
  // Counts the text that has come of the upload, where that is more than the upload itself.
  Status count_text(std::size_t bytes) {
    return session_.input().grow_to(std::min(text_ += bytes, text_charge_max), MemoryShare::uploads_bytes);
  }

 private:
  Session& session_;
  std::size_t received_ = 0;
  std::size_t text_ = 0;
};

}  // namespace dendro
