#include "service/objects/object_calls.h"

#include <algorithm>
#include <chrono>

namespace dendro::service {
namespace {

// Counts a call when it ends.
class Counted {
 public:
  explicit Counted(CallCounters& counters) : counters_(counters) {}
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() {
    counters_.count.add(calls);
    const auto taken = std::chrono::steady_clock::now() - begun_;
    for (std::size_t call = 0; call < calls; ++call) counters_.time.observe(taken);
  }

  std::size_t calls = 1;

 private:
  CallCounters& counters_;
  std::chrono::steady_clock::time_point begun_ = std::chrono::steady_clock::now();
};

Condition condition_of(const Basis& basis) {
  return [&basis](const Object& object) -> Status {
    TRY(basis.conditions.check(object, true));
    if (!basis.only_adds || !object.live()) return ok;
    return error(Errc::forbidden,
                 R"(the key has a value, and this token may only add: replacing also takes the right "read")");
  };
}

}  // namespace

CallCounters object_reads{{"dendro_object_reads_total", "Reads of objects that this node coordinated"}, {}};
CallCounters object_writes{{"dendro_object_writes_total", "Writes and deletions of objects that this node coordinated"},
                           {}};

Task<Result<Object>> counted_get(Objects objects, Key key, Quorums quorums) {
  const Counted counted(object_reads);
  co_return co_await objects.get(key, quorums);
}

Task<Result<Object>> counted_put(Objects objects, Key key, Content content, Basis basis, Quorums quorums) {
  const Counted counted(object_writes);
  if (!basis.conditions.any() && !basis.only_adds)
    co_return co_await objects.put(key, std::move(content), basis.context, quorums);
  const Condition condition = condition_of(basis);
  co_return co_await objects.put_if(key, std::move(content), condition, quorums);
}

Task<Result<Removal>> counted_remove(Objects objects, Key key, Basis basis, Quorums quorums) {
  const Counted counted(object_writes);
  const Condition condition = condition_of(basis);
  const Condition* const given = basis.conditions.any() ? &condition : nullptr;
  co_return co_await objects.remove(key, basis.context, quorums, given);
}

Task<std::vector<std::optional<Object>>> counted_get_small(Objects objects, std::vector<Key> keys, Quorums quorums) {
  Counted counted(object_reads);
  auto found = co_await objects.get_small(keys, quorums);
  counted.calls = std::ranges::count_if(found, &std::optional<Object>::has_value);
  co_return found;
}

Task<std::vector<Status>> counted_put_all(Objects objects, std::vector<PlainPut> puts, Quorums quorums) {
  Counted counted(object_writes);
  counted.calls = puts.size();
  co_return co_await objects.put_all(std::move(puts), quorums);
}

}  // namespace dendro::service
