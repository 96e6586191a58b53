#include "vnode/cluster_clock.h"

#include <vector>

namespace dendro {
namespace {

// Two clocks that differ by less than this are both good enough.
constexpr std::int64_t agreeing_clocks = Duration(std::chrono::minutes(1)).count();
constexpr std::int64_t drift_divisor = 10'000;
constexpr std::int64_t latest_clock = std::int64_t{7} << 60U;  // In the year 2225. It keeps differences in range.

std::int64_t in_range(std::int64_t clock) { return std::clamp<std::int64_t>(clock, 0, latest_clock); }

std::int64_t own_offset(const Loop& loop) { return in_range(loop.wall_clock()) - loop.now().count(); }

}  // namespace

ClusterClock::Bounds ClusterClock::Sample::at(Duration now) const {
  const std::int64_t drift = std::max(now - heard, Duration::zero()).count() / drift_divisor;
  return {bounds.least - drift, bounds.most + drift};
}

void ClusterClock::hear(const Loop& loop, NodeId member, Duration pinged, const Pulse* pulse) {
  const Duration now = loop.now();
  const auto bounds_of = [&](std::int64_t clock) {
    return Bounds{in_range(clock) - now.count(), in_range(clock) - pinged.count()};
  };
  const std::int64_t own = own_offset(loop);
  const std::scoped_lock lock(mutex_);
  if (pulse == nullptr) return settle(loop, own);
  const Bounds theirs = bounds_of(pulse->own_clock);
  samples_[member] = {theirs, now};

  if (pulse->cluster_time) {
    const Bounds known = bounds_of(*pulse->cluster_time);
    settle(loop, std::clamp(own, known.least, known.most));
  } else if (samples_.size() > 1) {
    settle(loop, own);  // Three clocks have a middle.
  } else if (theirs.least - own < agreeing_clocks && own - theirs.most < agreeing_clocks) {
    settle(loop, std::min(own, theirs.most));  // Both nodes choose the earlier.
  }
  if (sure_) find_middle(loop);
}

void ClusterClock::update(const Loop& loop, const Document& document, NodeId self) {
  const auto counts = [&](NodeId node) {
    return node != self && document.find(node) != nullptr && !document.given_up(node);
  };
  const std::scoped_lock lock(mutex_);
  std::erase_if(samples_, [&](const auto& sample) { return !counts(sample.first); });
  if (!sure_ && std::ranges::none_of(document.members, counts, &Member::id)) settle(loop, own_offset(loop));
  if (!sure_) return;
  find_middle(loop);
  latest_ = never_earlier(loop);
}

void ClusterClock::note_guess(std::int64_t offset) const {
  for (std::int64_t least = least_guess_; offset < least && !least_guess_.compare_exchange_weak(least, offset);)
    continue;
  for (std::int64_t most = most_guess_; offset > most && !most_guess_.compare_exchange_weak(most, offset);) continue;
}

// The bounds are in place before any thread can see that the time is sure.
void ClusterClock::settle(const Loop& loop, std::int64_t offset) {
  if (sure_) return;
  held_offset_ = offset;
  find_middle(loop);
  note_guess(own_offset(loop));
  if (least_guess_ <= held_offset_ - agreeing_clocks || most_guess_ >= held_offset_ + agreeing_clocks)
    corrected_at_ = loop.now();
  sure_ = true;
}

// With this node's clock, the others make an odd number. Its median is that clock, if it lies between the two in the
// middle of the others, and else the nearer of those.
void ClusterClock::find_middle(const Loop& loop) {
  std::vector<std::int64_t> least;
  std::vector<std::int64_t> most;
  for (const auto& [member, sample] : samples_) {
    const Bounds bounds = sample.at(loop.now());
    least.push_back(bounds.least);
    most.push_back(bounds.most);
  }
  for (std::vector<std::int64_t>* const side : {&least, &most}) {
    if (samples_.size() % 2 == 1) side->push_back(held_offset_);
    std::ranges::sort(*side);
  }
  least_offset_ = least.empty() ? INT64_MIN : least[least.size() / 2 - 1];
  most_offset_ = most.empty() ? INT64_MAX : most[most.size() / 2];
  held_offset_ = std::clamp(own_offset(loop), least_offset_.load(), most_offset_.load());
}

Status ClusterClock::check(Duration begun) const {
  if (sure_ && begun > corrected_at_.load()) return ok;
  if (sure_) return error(Errc::unavailable, "this node's clock has been wrong, and it has only just learnt the time");
  const std::scoped_lock lock(mutex_);
  if (samples_.empty()) return error(Errc::unavailable, "this node has yet to learn the time from another");
  return error(Errc::unavailable,
               "the clocks of this node and of the only other that it can reach differ by over a minute: "
               "set them, or start a third node");
}

std::map<NodeId, Duration> ClusterClock::skews(const Loop& loop, NodeId self) const {
  const std::int64_t own = own_offset(loop);
  const std::scoped_lock lock(mutex_);
  const std::int64_t cluster = std::clamp(own, least_offset_.load(), most_offset_.load());
  std::map<NodeId, Duration> skews{{self, Duration(own - cluster)}};
  for (const auto& [member, sample] : samples_)
    skews[member] = Duration(std::clamp(cluster, sample.bounds.least, sample.bounds.most) - cluster);
  return skews;
}

}  // namespace dendro
