// Riak's `timeout` parameter.
#pragma once

#include "base/await.h"
#include "base/text.h"
#include "http/routes/route.h"

namespace dendro {

inline constexpr std::string_view timed_out = "request timed out";

// Empty if it is absent or zero.
inline Result<std::optional<Duration>> parse_timeout(const Query& query) {
  constexpr std::uint64_t year_ms = 365ULL * 24 * 3600 * 1000;
  const std::string_view text = query.find("timeout").value_or("0");
  const auto milliseconds = parse_unsigned(text);
  if (!milliseconds) return error(Errc::invalid, "Bad timeout value {}", in_quotes(text));
  if (*milliseconds == 0) return std::optional<Duration>();
  return std::optional<Duration>(std::chrono::milliseconds(std::min(*milliseconds, year_ms)));
}

// The task's result, or `late` once the request's timeout has passed. The task then runs on, so it must own all that it
// refers to. A timeout that is longer than a request ever takes changes nothing.
template <class T>
Task<Result<T>> within(Context& context, Task<Result<T>> task, Errc late) {
  struct Runner {
    static Task<> run(Task<Result<T>> work, typename Inbox<Result<T>>::Sender finish) { finish(co_await work); }
  };
  CO_TRY_ASSIGN(const auto timeout, parse_timeout(context.query));
  if (!timeout || *timeout > Timing().request) co_return co_await task;
  Inbox<Result<T>> first;
  context.loop.after(*timeout, [finish = first.sender(), late] { finish(Error{late, std::string(timed_out)}); });
  context.scope.spawn(Runner::run(std::move(task), first.sender()));
  co_return co_await first.next();
}

}  // namespace dendro
