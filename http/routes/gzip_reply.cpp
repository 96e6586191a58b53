#include "http/routes/gzip_reply.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/limits.h"
#include "base/text.h"

namespace dendro {
namespace {

constexpr std::size_t gzipped_bytes_min = limits::kib;

std::string deflated(std::string_view bytes) {
  constexpr int gzip_window = MAX_WBITS + 16;
  constexpr int default_memory_level = 8;
  z_stream stream{};
  const int begun =
      deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window, default_memory_level, Z_DEFAULT_STRATEGY);
  INVARIANT(begun == Z_OK);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  const int ended = deflate(&stream, Z_FINISH);
  INVARIANT(ended == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace

bool accepts_coding(const Context& context, std::string_view coding) {
  return negotiate(context.header("Accept-Encoding"), std::array{coding}).has_value();
}

bool wants_gzip(const Context& context, std::string_view content_type, std::string_view body) {
  if (body.size() < gzipped_bytes_min || context.header("Accept-Encoding").value_or("").empty()) return false;
  const std::string_view type = media_type(content_type);
  return (starts_ignoring_case(type, "text/") || type.ends_with("json") || type.ends_with("xml")) &&
         accepts_coding(context, "gzip");
}

Task<std::string> gzip(Context& context, std::string_view body) {
  if (body.size() <= limits::inline_value_bytes) co_return deflated(body);
  co_return co_await context.session.compute([&] { return deflated(body); });
}

}  // namespace dendro
