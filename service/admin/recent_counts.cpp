#include "service/admin/recent_counts.h"

#include "service/objects/object_calls.h"
#include "vnode/replica.h"

namespace dendro {
namespace {

constexpr std::size_t samples_a_minute = 30;

RecentCounts::Counts totals() {
  return {{{"node_gets", service::object_reads.count.value()},
           {"node_puts", service::object_writes.count.value()},
           {"vnode_gets", replica_reads.value()},
           {"vnode_puts", replica_writes.value()},
           {"read_repairs", counters::read_repairs.value()}}};
}

}  // namespace

RecentCounts::Counts RecentCounts::read(Loop& loop) {
  if (!watched_.exchange(true)) watch(loop);
  const std::scoped_lock lock(mutex_);
  Counts counts = totals();
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i].recent = counts[i].total - samples_.front()[i].total;
  return counts;
}

void RecentCounts::watch(Loop& loop) {
  const std::scoped_lock lock(mutex_);
  samples_.push_back(totals());
  if (samples_.size() > samples_a_minute) samples_.pop_front();
  loop.after(std::chrono::seconds(60) / samples_a_minute, [this, &loop] { watch(loop); });
}

}  // namespace dendro
