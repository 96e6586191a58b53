#include "service/requester.h"

#include "service/memory_share.h"

namespace dendro {

Task<Status> Requester::read_all(std::string& body, std::size_t limit, const char* what, MemoryShare* share) {
  for (bool more = true; announced_bytes().value_or(body.size()) <= limit;) {
    if (!more) co_return ok;
    CO_TRY_ASSIGN(more, co_await read(body));
    if (share != nullptr) CO_TRY(share->grow_to(body.size()));
  }
  co_return error(Errc::too_large, "{} has more than the limit of {} bytes", what, limit);
}

}  // namespace dendro
