#include "http/routes/late_response.h"

#include "base/limits_input.h"

namespace dendro {

Task<Status> LateResponse::put(std::string_view text) {
  if (!exchange_.responded()) {
    if (held_.size() + text.size() <= limits::whole_answer_bytes) {
      held_ += text;
      co_return ok;
    }
    exchange_.begin(status_, content_type_);
    CO_TRY(co_await exchange_.write(held_));
  }
  if (text.empty()) co_return ok;
  co_return co_await exchange_.write(text);
}

Task<Status> LateResponse::finish(std::string_view text) {
  if (exchange_.responded()) co_return co_await put(text);
  exchange_.respond(status_, content_type_, held_.empty() ? text : std::string_view(held_.append(text)));
  co_return ok;
}

}  // namespace dendro
