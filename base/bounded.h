#pragma once

#include "base/await.h"
#include "base/result.h"

namespace dendro {

// Runs `task_for` each item, at most `at_once` together. After a failure it starts no more, but waits for those that
// run. Of several failures it returns the first, or one whose outcome is unknown.
template <class Items, class TaskFor>
Task<Status> run_bounded(Scope& scope, Items& items, std::size_t at_once, const TaskFor& task_for) {
  TaskGroup<Status> group(scope);
  Status outcome = ok;
  for (auto next = items.begin(); (outcome && next != items.end()) || group.running() > 0;) {
    if (outcome && next != items.end() && group.running() < at_once) {
      group.start(task_for(*next++));
      continue;
    }
    const Status status = co_await group.next();
    if (outcome || (!status && status.error().code == Errc::unknown)) outcome = status;
  }
  co_return outcome;
}

}  // namespace dendro
