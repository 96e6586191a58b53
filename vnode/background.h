#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "vnode/job_report.h"
#include "vnode/shard.h"

namespace dendro {

// Work that a node does by itself, in rounds.
struct BackgroundJob {
  std::string_view name;  // For the log and /metrics. It must outlive the job.
  // Succeeds also when there is nothing to do. Errc::stale_epoch says that the round was overtaken by other changes,
  // which is no success, but counts as no failure and is logged only once the job is overdue.
  std::function<Task<Status>()> round;
  // How long to wait before the next round, given whether the last one fell short.
  std::function<Duration(bool retrying)> rest;
  // If set, a round is left out while this is false.
  std::function<bool()> due;
};

// For BackgroundJob::rest.
inline std::function<Duration(bool)> every(Duration interval, Duration retry) {
  return [interval, retry](bool retrying) { return retrying ? retry : interval; };
}
inline std::function<Duration(bool)> every(Duration interval) { return every(interval, interval); }

// Runs all of a node's background jobs, on its first loop, and logs and counts their failures.
class Background {
 public:
  explicit Background(Shard& shard) : shard_(shard) {}

  // The job runs until the node stops, and begins with a rest.
  void start(BackgroundJob job);
  // Runs rounds until one succeeds, and begins with a round.
  Task<> run_to_success(BackgroundJob job);

  // Any loop may call, with its own Loop::now().
  std::vector<JobReport> reports(Duration now) const;

 private:
  struct State {
    JobReport report;
    std::optional<Duration> running_since;
    std::optional<Duration> trying_since;  // The end of the first round that fell short since the last success.
    std::optional<Duration> logged_at;     // Of the last failure that was logged since then.
  };

  State& add(std::string_view name);
  Task<> repeat(BackgroundJob job, State& state);
  // True if it succeeded.
  Task<bool> run_round(const BackgroundJob& job, State& state);

  Shard& shard_;
  mutable std::mutex mutex_;
  std::deque<State> states_;
};

}  // namespace dendro
