#pragma once

#include "tests/sim/workloads.h"

namespace dendro::sim {

// True if it tells of the data, and not of the cluster's health.
inline bool is_answer(const Error& failure) {
  return failure.code == Errc::conflict || failure.code == Errc::not_found;
}

// When a write ran, and what its client was told.
struct Attempt {
  Duration begun{};
  Duration acknowledged = Duration::max();  // Never, if its outcome is unknown or it is still running.
  bool refused = false;

  bool done_before(Duration time) const { return acknowledged < time; }

  template <class T>
  void finish(const Result<T>& result, Duration now, Verdict& verdict) {
    if (result) acknowledged = now;
    refused = !result && result.error().code != Errc::unknown;
    verdict.acknowledged += result ? 1 : 0;
    verdict.unknown += !result && !refused ? 1 : 0;
    verdict.unavailable += refused && !is_answer(result.error()) ? 1 : 0;
  }
};

// The part that all workloads share.
class Checked : public Workload {
 public:
  explicit Checked(Cluster& cluster) : cluster_(cluster), world_(cluster.world) {}

  void expect_health() override { healthy_ = true; }
  const Verdict& verdict() const override { return verdict_; }

 protected:
  Client any_client(Quorums quorums = {}) { return {cluster_, cluster_.any_ready(), quorums}; }

  template <class... Args>
  void violation(fmt::format_string<Args...> format, Args&&... args) {
    const double seconds = std::chrono::duration<double>(world_.now()).count();
    verdict_.violations.push_back(
        fmt::format("at {:.3f} s: {}", seconds, fmt::format(format, std::forward<Args>(args)...)));
  }

  Cluster& cluster_;
  World& world_;
  Verdict verdict_;
  bool healthy_ = false;
};

}  // namespace dendro::sim
