#pragma once

#include <algorithm>

#include "formats/input/archive/parts.h"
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
  // The first bytes, at least `enough` if there are so many. They are still to be read.
  Task<Result<std::string_view>> peek(std::size_t enough);
  // If it is a zip archive or a workbook, reads it whole and returns its parts. Else it returns none.
  Task<Result<std::vector<InputPart>>> parts(const ReadOptions& options, std::vector<OpenQuestion>& open);
  // From now on it reads that part.
  Task<Status> turn_to(const InputPart& part);
  // Counts the text that has come of the upload, where that is more than the upload itself.
  Status count_text(std::size_t bytes) { return charge(std::min(text_ += bytes, text_charge_max)); }
  // Counts what the text is being turned into, where that is more. See MemoryShare::grow_for_work().
  Status count_work(std::size_t bytes) { return charge(std::min(bytes, MemoryShare::work_bytes_max)); }
  // Counts, on top of those, what must be remembered of the upload until its end.
  Status count_series(std::size_t bytes);

 private:
  Status charge(std::size_t bytes);

  Task<Result<bool>> read_more(std::string& bytes);

  Session& session_;
  std::string peeked_;
  bool ended_ = false;
  ByteSource part_;
  std::size_t archive_ = 0;
  std::size_t received_ = 0;
  std::size_t text_ = 0;
  std::size_t charged_ = 0;
  std::size_t series_ = 0;
};

// An upload's part of limits::pooled_held_bytes, until it is destroyed. Without any, an upload is only slower.
class HeldShare {
 public:
  explicit HeldShare(Session& session) : of_node_(session.commons().held_bytes) {}
  HeldShare(const HeldShare&) = delete;
  HeldShare& operator=(const HeldShare&) = delete;
  ~HeldShare() { of_node_ -= bytes_; }

  // Returns how much it then has, which is less if the pool runs out.
  std::size_t grow_toward(std::size_t bytes);

 private:
  std::atomic<std::size_t>& of_node_;
  std::size_t bytes_ = 0;
};

}  // namespace dendro
