#include "vnode/background.h"

#include "base/log.h"

namespace dendro {

void Background::start(BackgroundJob job) {
  State& state = add(job.name);
  shard_.scope.spawn(repeat(std::move(job), state));
}

Task<> Background::run_to_success(BackgroundJob job) {
  State& state = add(job.name);
  for (;;) {
    const bool succeeded = co_await run_round(job, state);
    if (succeeded) co_return;
    co_await sleep(shard_.loop, job.rest(true));
  }
}

std::vector<JobReport> Background::reports(Duration now) const {
  const auto lasted = [now](std::optional<Duration> start, Duration limit) { return start && now - *start >= limit; };
  const std::scoped_lock lock(mutex_);
  std::vector<JobReport> reports;
  for (const State& state : states_) {
    reports.emplace_back(state.report).overdue =
        lasted(state.trying_since, shard_.timing.job_overdue) || lasted(state.running_since, shard_.timing.job_stuck);
  }
  return reports;
}

Background::State& Background::add(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  return states_.emplace_back(State{{name}});
}

Task<> Background::repeat(BackgroundJob job, State& state) {
  for (bool succeeded = true;;) {
    co_await sleep(shard_.loop, job.rest(!succeeded));
    if (!job.due || job.due()) succeeded = co_await run_round(job, state);
  }
}

Task<bool> Background::run_round(const BackgroundJob& job, State& state) {
  {
    const std::scoped_lock lock(mutex_);
    state.running_since = shard_.loop.now();
  }
  const Status outcome = co_await job.round();

  // A job that keeps failing is logged once in a while, and again when it recovers.
  const Duration now = shard_.loop.now();
  const bool failed = !outcome && outcome.error().code != Errc::stale_epoch;
  const bool overdue = !outcome && state.trying_since && now - *state.trying_since >= shard_.timing.job_overdue;
  if ((failed || overdue) && (!state.logged_at || now - *state.logged_at >= shard_.timing.job_overdue)) {
    log_warning("the background job {} failed, and will be tried again: {}", job.name, outcome.error().message);
    state.logged_at = now;
  }
  if (outcome && std::exchange(state.logged_at, std::nullopt)) log_info("the background job {} works again", job.name);

  const std::scoped_lock lock(mutex_);
  state.running_since.reset();
  if (failed) ++state.report.failures;
  if (outcome) {
    state.report.last_success = shard_.time();
    state.trying_since.reset();
  } else if (!state.trying_since) {
    state.trying_since = now;
  }
  co_return static_cast<bool>(outcome);
}

}  // namespace dendro
