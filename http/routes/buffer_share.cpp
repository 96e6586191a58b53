#include "http/routes/buffer_share.h"

#include "base/limits_http.h"

namespace dendro {

BufferShare::~BufferShare() {
  if (bytes_ > 0) context_.buffered_bytes -= bytes_;
}

Status BufferShare::grow_to(std::size_t bytes) {
  if (bytes <= std::max(bytes_, limits::inline_value_bytes)) return ok;
  const std::size_t added = bytes - std::exchange(bytes_, bytes);
  if ((context_.buffered_bytes += added) <= limits::buffered_values_bytes) return ok;
  return error(Errc::unavailable, "this node is busy with too many large values");
}

Task<Status> BufferShare::read_body(std::string& body, std::size_t limit, const char* what) {
  for (bool more = true; context_.exchange.request().content_length.value_or(body.size()) <= limit;) {
    if (!more) co_return ok;
    CO_TRY_ASSIGN(more, co_await context_.exchange.read(body));
    CO_TRY(grow_to(body.size()));
  }
  co_return error(Errc::too_large, "{} has more than the limit of {} bytes", what, limit);
}

}  // namespace dendro
