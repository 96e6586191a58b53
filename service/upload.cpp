#include "service/upload.h"

#include "base/limits_input.h"

namespace dendro {

Task<Result<bool>> UploadReader::read(std::string& bytes, std::size_t enough, std::size_t charge_max) {
  while (bytes.size() < enough) {
    const std::size_t before = bytes.size();
    CO_TRY_ASSIGN(const bool more, co_await session_.requester().read(bytes));
    if (!more) co_return false;
    received_ += bytes.size() - before;
    CO_TRY(charge(std::min(received_, charge_max)));
  }
  co_return true;
}

Status UploadReader::count_series(std::size_t bytes) {
  if (bytes > limits::upload_series_bytes) {
    return error(
        Errc::too_large,
        "the upload is too large to replace a span with, or has too many series to follow each through an hour "
        "that occurs twice, within the limit of {} bytes: send it in parts, or use `dendro ingest`",
        limits::upload_series_bytes);
  }
  series_ = bytes;
  return charge(0);
}

Status UploadReader::charge(std::size_t bytes) {
  charged_ = std::max(charged_, bytes);
  return session_.input().grow_to(charged_ + series_, MemoryShare::uploads_bytes);
}

std::size_t HeldShare::grow_toward(std::size_t bytes) {
  for (std::size_t taken = of_node_; bytes > bytes_;) {
    const std::size_t added = std::min(bytes - bytes_, limits::pooled_held_bytes - taken);
    if (of_node_.compare_exchange_weak(taken, taken + added)) return bytes_ += added;
  }
  return bytes_;
}

}  // namespace dendro
