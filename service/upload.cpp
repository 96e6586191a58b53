#include "service/upload.h"

#include "base/limits_input.h"
#include "base/limits_service.h"
#include "formats/input/bytes/file_kinds.h"

namespace dendro {

Task<Result<bool>> UploadReader::read_more(std::string& bytes) {
  if (!part_) co_return co_await session_.requester().read(bytes);
  const std::size_t before = bytes.size();
  bytes.resize(before + limits::block_bytes);
  CO_TRY_ASSIGN(const std::size_t count,
                co_await session_.compute([&] { return part_(std::span(bytes).subspan(before)); }));
  bytes.resize(before + count);
  co_return count > 0;
}

Task<Result<bool>> UploadReader::read(std::string& bytes, std::size_t enough, std::size_t charge_max) {
  bytes += std::exchange(peeked_, {});
  while (bytes.size() < enough && !ended_) {
    const std::size_t before = bytes.size();
    CO_TRY_ASSIGN(const bool more, co_await read_more(bytes));
    ended_ = !more;
    received_ += bytes.size() - before;
    CO_TRY(charge(std::min(received_, charge_max)));
  }
  co_return !ended_;
}

Task<Result<std::string_view>> UploadReader::peek(std::size_t enough) {
  std::string bytes;
  CO_TRY(co_await read(bytes, enough));
  co_return std::string_view(peeked_ = std::move(bytes));
}

Task<Result<std::vector<InputPart>>> UploadReader::parts(const ReadOptions& options, std::vector<OpenQuestion>& open) {
  CO_TRY_ASSIGN(const std::string_view head, co_await peek(file_kind_bytes));
  if (!is_zip(head)) co_return std::vector<InputPart>();
  const auto whole = std::make_shared<std::string>();
  CO_TRY_ASSIGN(const bool more, co_await read(*whole, limits::whole_upload_bytes + 1, limits::whole_upload_bytes));
  if (more) {
    co_return error(Errc::too_large,
                    "an archive or a workbook may have at most {} bytes: unpack it, or use the command",
                    limits::whole_upload_bytes);
  }
  // A workbook's texts are held too, and may be far larger than it is.
  archive_ = whole->size() + std::min(limits::whole_upload_bytes / 4, whole->size() * limits::inflation_max);
  CO_TRY(charge(0));
  co_return co_await session_.compute([&] { return parts_of_archive(*whole, whole, options, open); });
}

Task<Status> UploadReader::turn_to(const InputPart& part) {
  CO_TRY_ASSIGN(part_, co_await session_.compute([&] { return part.open(); }));
  peeked_.clear();
  ended_ = false;
  co_return ok;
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
  return session_.input().grow_to(charged_ + series_ + archive_, MemoryShare::uploads_bytes);
}

std::size_t HeldShare::grow_toward(std::size_t bytes) {
  for (std::size_t taken = of_node_; bytes > bytes_;) {
    const std::size_t added = std::min(bytes - bytes_, limits::pooled_held_bytes - taken);
    if (of_node_.compare_exchange_weak(taken, taken + added)) return bytes_ += added;
  }
  return bytes_;
}

}  // namespace dendro
