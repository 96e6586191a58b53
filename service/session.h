#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/await.h"
#include "service/memory_share.h"
#include "service/service.h"

namespace dendro {

// Options that every call about one key takes.
struct CallOptions {
  Quorums quorums;
  std::optional<Duration> timeout;
};

inline constexpr std::string_view timed_out = "request timed out";

// One request of one caller. It holds the request's turn and its shares of memory until it is destroyed, so keep it
// until the answer has been sent. Used on one loop.
class Session {
 public:
  // `token` is empty if the request has none. A caller without a valid one gets a session that may do nothing.
  Session(Service& service, std::string_view token, Requester& requester);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // The only ways to the cluster. Each first checks that the token is valid (Cause::no_valid_token), and charges the
  // request to its rate if that has not been done (Cause::rate_limit). A missing right is Errc::forbidden.
  Result<Coordinator*> authorize(Right right, const Resource& resource);
  // For a call that asks allows() about each thing that it shows. Right::none takes any valid token.
  Result<Coordinator*> authorize_somewhere(Right right);
  // For what a caller needs to know of a resource in order to read it or to write it.
  Result<Coordinator*> authorize_any_right(const Resource& resource);

  const Permissions& permissions() const { return caller_->permissions; }
  bool allows(Right right, const Resource& resource) const { return permissions().allows(right, resource); }
  // Empty for the secret, and on an open node.
  const std::string& token_id() const { return caller_->id; }

  // For a call whose work grows with the data, such as a query, a listing or an export. Callers take turns at those.
  Task<Status> take_turn();
  // Tells such a call whether to give up, because its client has gone.
  std::function<bool()> abandonment() const;

  // For what the request has brought, and for its answer.
  MemoryShare& input() { return input_; }
  MemoryShare& output() { return output_; }
  bool holds_memory() const { return input_.held() || output_.held(); }
  // Reads the whole upload, and charges it to input().
  Task<Status> read_all(std::string& body, std::size_t limit, const char* what) {
    return requester_.read_all(body, limit, what, &input_);
  }

  // The task's result, or the error `late` once the timeout has passed. The task then runs on, so it must own all that
  // it refers to, and it keeps input() until it ends.
  template <class T>
  Task<Result<T>> within(std::optional<Duration> timeout, Errc late, Task<Result<T>> task);

  // Both run `work` off the loop, in turn with other tokens' jobs: what takes long, and what may wait for the disk.
  template <class Work>
  auto compute(Work work) {
    return offload(loop(), *caller_->account, Pool::bulk, std::move(work));
  }
  template <class Work>
  auto look_up(Work work) {
    return offload(loop(), *caller_->account, Pool::lookup, std::move(work));
  }

  Service& service() const { return service_; }
  ServiceCommons& commons() const { return service_.commons_; }
  // The cluster's, in nanoseconds since 1970.
  std::int64_t time() const { return Vitals(service_.coordinator_).time(); }
  Loop& loop() const { return service_.loop_; }
  Scope& scope() const { return service_.scope_; }
  Requester& requester() const { return requester_; }

 private:
  // What is left of a request that has timed out.
  struct Remains {
    std::shared_ptr<const Caller> caller;  // Keeps the count that the share is charged to.
    std::optional<MemoryShare> input;
  };

  Status admit();
  // Whether a timeout can be of use.
  static bool cuts_short(std::optional<Duration> timeout);
  template <class T>
  Task<Result<T>> race(Duration timeout, Errc late, Task<Result<T>> task);

  Service& service_;
  Requester& requester_;
  std::shared_ptr<const Caller> caller_;
  MemoryShare input_;
  MemoryShare output_;
  std::optional<QueryTurns::Turn> turn_;
  bool admitted_ = false;
};

template <class T>
Task<Result<T>> Session::within(std::optional<Duration> timeout, Errc late, Task<Result<T>> task) {
  return cuts_short(timeout) ? race(*timeout, late, std::move(task)) : std::move(task);
}

template <class T>
Task<Result<T>> Session::race(Duration timeout, Errc late, Task<Result<T>> task) {
  using Arrivals = Inbox<std::optional<Result<T>>>;
  struct Runner {
    static Task<> run(Task<Result<T>> work, typename Arrivals::Sender finish, std::shared_ptr<Remains> remains) {
      finish(co_await work);
      remains->input.reset();
    }
  };
  Arrivals arrivals;
  const auto remains = std::make_shared<Remains>();
  loop().after(timeout, [ring = arrivals.sender()] { ring(std::nullopt); });
  scope().spawn(Runner::run(std::move(task), arrivals.sender(), remains));
  std::optional<Result<T>> first = co_await arrivals.next();
  if (first) co_return std::move(*first);
  // Without room for one more abandoned task, the client has to wait for this one, as if it had given no timeout.
  if (!input_.hold_anyway()) co_return *co_await arrivals.next();
  remains->caller = caller_;
  remains->input.emplace(std::move(input_));
  co_return Error{late, std::string(timed_out)};
}

}  // namespace dendro
