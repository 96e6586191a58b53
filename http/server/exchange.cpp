#include "http/server/exchange.h"

namespace dendro {

Task<Result<std::string>> Exchange::read_all(std::size_t limit) {
  std::string body;
  for (bool more = true; request().content_length.value_or(body.size()) <= limit;) {
    if (!more) co_return std::move(body);
    CO_TRY_ASSIGN(more, co_await read(body));
  }
  co_return error(Errc::too_large, "the request's body has more than the limit of {} bytes", limit);
}

}  // namespace dendro
