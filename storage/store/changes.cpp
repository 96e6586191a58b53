#include "storage/store/changes.h"

#include <zstd.h>

#include <memory>

#include "base/limits.h"

namespace dendro {

std::string pack_log_entry(std::string_view changes) {
  constexpr int fast_level = -3;
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  thread_local std::string buffer;
  buffer.resize(std::max(buffer.size(), ZSTD_compressBound(changes.size())));
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), buffer.data(), buffer.size(), changes.data(), changes.size(), fast_level);
  INVARIANT(ZSTD_isError(size) == 0);
  return buffer.substr(0, size);
}

Result<std::string> unpack_log_entry(std::string_view entry) {
  const auto size = ZSTD_getFrameContentSize(entry.data(), entry.size());
  std::string changes(size <= 2 * limits::frame_bytes ? size : 0, '\0');
  if (ZSTD_decompress(changes.data(), changes.size(), entry.data(), entry.size()) != size) {
    return error(Errc::corrupt, "an entry of the log is malformed");
  }
  return changes;
}

}  // namespace dendro
