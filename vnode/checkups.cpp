#include "vnode/checkups.h"

#include "base/log.h"
#include "storage/store/meta.h"

namespace dendro {
namespace {

Symptoms own_symptoms(Shard& shard) {
  const DiskCondition disk = shard.store.engine().condition();
  const auto microseconds = [](Duration delay) {
    return static_cast<std::uint64_t>(delay / std::chrono::microseconds(1));
  };
  return {.sync_delay = microseconds(disk.sync_delay),
          .read_delay = microseconds(disk.read_delay),
          .nearly_full = disk.nearly_full,
          .failing = disk.failing,
          .rebuilding = shard.view.rebuilding};
}

// Logs each change once.
class FindingsLog {
 public:
  explicit FindingsLog(Shard& shard) : shard_(shard) {}

  void note(const std::vector<NodeId>& up) {
    const Triage::Diagnoses diagnoses = shard_.view.triage.diagnoses();
    const std::map<NodeId, Duration> skews = shard_.view.clock.skews(shard_.loop, shard_.self());
    std::map<NodeId, Finding> findings;
    for (const NodeId member : up) {
      const Finding before = logged_[member];
      Finding& now = findings[member];
      if (diagnoses.contains(member)) now.ailment = diagnoses.at(member).ailment;
      const Duration skew = skews.contains(member) ? skews.at(member) : Duration::zero();
      now.skewed = std::chrono::abs(skew) >= (before.skewed ? skew_reported / 2 : skew_reported);

      if (now.ailment != before.ailment && now.ailment != Ailment::none)
        log_warning("{} {}, and is passed over where the others are enough", name(member), describe(now.ailment));
      if (now.ailment != before.ailment && now.ailment == Ailment::none) log_info("{} is well again", name(member));
      if (now.skewed && !before.skewed) log_warning("the clock of {} is {}", name(member), describe_skew(skew));
      if (!now.skewed && before.skewed) log_info("the clock of {} is right again", name(member));
    }
    logged_ = std::move(findings);
  }

 private:
  struct Finding {
    Ailment ailment = Ailment::none;
    bool skewed = false;
  };

  std::string name(NodeId member) const { return shard_.peers.name(member); }

  Shard& shard_;
  std::map<NodeId, Finding> logged_;
};

Task<Status> mark_time(Shard& shard) {
  if (shard.topology()->document().tables.empty() || !shard.view.clock.sure()) co_return ok;
  const auto save = [&, time = shard.view.clock.never_earlier(shard.loop)] {
    return save_meta(shard.store.engine(), time_row, encode(time));
  };
  co_return co_await offload(shard.loop, shard.workers, Pool::write, save);
}

}  // namespace

Task<> run_checkups(Shard& shard) {
  for (FindingsLog log(shard);;) {
    if (const auto topology = shard.topology()) {
      std::vector<NodeId> up;
      for (const Member& member : topology->document().members) {
        if (shard.peers.up(member.id)) up.push_back(member.id);
      }
      shard.view.triage.hear(shard.self(), own_symptoms(shard), false);
      shard.view.triage.judge(up, shard.self(), shard.timing);
      shard.view.clock.update(shard.loop, topology->document(), shard.self());
      log.note(up);
    }
    co_await sleep(shard.loop, shard.timing.tick);
  }
}

BackgroundJob time_mark_job(Shard& shard) {
  return {"time_mark", [&shard] { return mark_time(shard); }, every(shard.timing.request)};
}

}  // namespace dendro
