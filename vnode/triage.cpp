#include "vnode/triage.h"

#include <algorithm>
#include <set>

namespace dendro {
namespace {

constexpr int times_slower = 8;
constexpr int relapses_counted = 5;

}  // namespace

Duration Triage::Chart::delay(Ailment of) const {
  constexpr std::uint64_t an_hour = 3'600'000'000;
  const auto reported = [&](std::uint64_t delay) { return std::chrono::microseconds(std::min(delay, an_hour)); };
  if (of == Ailment::slow_syncs) return reported(symptoms.sync_delay);
  if (of == Ailment::slow_reads) return reported(symptoms.read_delay);
  Duration longest{};
  for (const auto& [loop, delay] : links) longest = std::max(longest, delay);
  return longest;
}

// A node that is slow only under load looks well as soon as it is passed over. So each relapse keeps it out for longer.
void Triage::Chart::follow(Diagnosis shown, const Timing& timing) {
  const bool slow = shown.ailment != Ailment::none;
  slow_for = slow ? slow_for + timing.tick : Duration::zero();
  well_for = slow ? Duration::zero() : well_for + timing.tick;
  if (slowness.ailment == Ailment::none) {
    if (slow_for >= timing.sick_after) slowness = shown;
    if (well_for >= 5 * timing.well_after) relapses = 0;
  } else if (slow) {
    slowness = {std::max(slowness.ailment, shown.ailment), slowness.stalled || shown.stalled};
  } else if (well_for >= timing.well_after * (1U << static_cast<unsigned>(relapses))) {
    slowness = {};
    well_for = {};
    relapses = std::min(relapses + 1, relapses_counted);
  }
}

Diagnosis Triage::Chart::diagnosis() const {
  if (slowness.ailment != Ailment::none) return slowness;
  if (symptoms.failing) return {Ailment::failing_disk, true};
  return {symptoms.rebuilding ? Ailment::rebuilding : symptoms.nearly_full ? Ailment::full_disk : Ailment::none};
}

void Triage::hear(NodeId member, const Symptoms& symptoms, bool finds_this_node_slow) {
  const std::scoped_lock lock(mutex_);
  Chart& chart = charts_[member];
  chart.symptoms = symptoms;
  chart.finds_this_node_slow = finds_this_node_slow;
}

void Triage::time_link(NodeId member, const Loop& loop, Duration delay) {
  const std::scoped_lock lock(mutex_);
  charts_[member].links[&loop] = delay;
}

Diagnosis Triage::slowness_of(NodeId member, NodeId self, const Timing& timing) const {
  for (const Ailment ailment : {Ailment::slow_syncs, Ailment::slow_reads, Ailment::slow_link}) {
    const Duration own = charts_.at(member).delay(ailment);
    if (own < timing.slow) continue;
    if (ailment != Ailment::slow_link && own >= timing.stalled) return {ailment, true};
    std::vector<Duration> others;
    for (const auto& [other, chart] : charts_) {
      if (other != member && (other != self || ailment != Ailment::slow_link)) others.push_back(chart.delay(ailment));
    }
    std::ranges::sort(others);
    if (!others.empty() && own >= times_slower * others[(others.size() - 1) / 2]) return {ailment};
  }
  return {};
}

// A member that was down begins afresh when it returns.
void Triage::judge(const std::vector<NodeId>& up, NodeId self, const Timing& timing) {
  const std::scoped_lock lock(mutex_);
  const std::set<NodeId> judged(up.begin(), up.end());
  std::erase_if(charts_, [&](const auto& chart) { return !judged.contains(chart.first); });
  diagnoses_.clear();
  std::size_t complaints = 0;
  for (auto& [member, chart] : charts_) {
    chart.follow(slowness_of(member, self, timing), timing);
    if (chart.diagnosis().ailment != Ailment::none) diagnoses_[member] = chart.diagnosis();
    complaints += chart.finds_this_node_slow ? 1 : 0;
  }
  // To a node whose own link is slow all others look alike, so it goes by what they say.
  if (complaints >= 2 && 2 * complaints >= charts_.size()) diagnoses_.try_emplace(self, Diagnosis{Ailment::slow_link});
}

Symptoms Triage::symptoms(NodeId member) const {
  const std::scoped_lock lock(mutex_);
  const auto found = charts_.find(member);
  return found == charts_.end() ? Symptoms() : found->second.symptoms;
}

Triage::Diagnoses Triage::diagnoses() const {
  const std::scoped_lock lock(mutex_);
  return diagnoses_;
}

}  // namespace dendro
