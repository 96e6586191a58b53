#include "service/upload.h"

namespace dendro {

Task<Result<bool>> UploadReader::read(std::string& bytes, std::size_t enough, std::size_t charge_max) {
  while (bytes.size() < enough) {
    const std::size_t before = bytes.size();
    CO_TRY_ASSIGN(const bool more, co_await session_.requester().read(bytes));
    if (!more) co_return false;
    received_ += bytes.size() - before;
    CO_TRY(session_.input().grow_to(std::min(received_, charge_max), MemoryShare::uploads_bytes));
  }
  co_return true;
}

}  // namespace dendro
