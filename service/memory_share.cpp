#include "service/memory_share.h"

#include "base/text.h"

namespace dendro {

BufferShare::~BufferShare() {
  if (bytes_ == 0) return;
  context_.buffered_bytes -= bytes_;
  if (context_.buffered_by_token != nullptr) *context_.buffered_by_token -= bytes_;
}

Status BufferShare::charge(std::size_t bytes, std::size_t node_max) {
  if (bytes <= std::max(bytes_, limits::inline_value_bytes)) return ok;
  const std::size_t added = bytes - std::exchange(bytes_, bytes);
  const std::size_t of_node = context_.buffered_bytes += added;
  if (context_.buffered_by_token != nullptr &&
      (*context_.buffered_by_token += added) > limits::buffered_values_bytes / 2) {
    return error(Errc::unavailable, "this node is busy with too many large requests of this token");
  }
  if (of_node > node_max) return error(Errc::unavailable, "this node is busy with too many large requests");
  return ok;
}

Task<Status> BufferShare::read_body(std::string& body, std::size_t limit, const char* what) {
  for (bool more = true; context_.exchange.request().content_length.value_or(body.size()) <= limit;) {
    if (!more) co_return ok;
    CO_TRY_ASSIGN(more, co_await context_.exchange.read(body));
    CO_TRY(grow_to(body.size()));
  }
  co_return error(Errc::too_large, "{} has more than the limit of {} bytes", what, limit);
}

Task<Result<bool>> BufferShare::read(std::string& bytes, std::size_t enough, std::size_t charge_max) {
  while (bytes.size() < enough) {
    const std::size_t before = bytes.size();
    CO_TRY_ASSIGN(const bool more, co_await context_.exchange.read(bytes));
    if (!more) co_return false;
    received_ += bytes.size() - before;
    CO_TRY(charge(std::min(received_, charge_max), uploads_bytes));
  }
  co_return true;
}

Status check_content_encoding(const Context& context) {
  const std::string_view coding = context.header("Content-Encoding").value_or("identity");
  if (equals_ignoring_case(coding, "identity") || equals_ignoring_case(coding, "gzip")) return ok;
  return error(Errc::invalid, "the Content-Encoding {} is not supported: use gzip, or none", in_quotes(coding));
}

}  // namespace dendro
