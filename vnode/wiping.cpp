#include "vnode/wiping.h"

#include "storage/store/meta.h"

namespace dendro {
namespace {

// It takes at most a fifth of the time, however many purges there are.
constexpr int rest_per_wipe = 4;

// Each is a Document::purged.
struct Wipes {
  std::uint64_t begun = 0;    // Of the last, in this run.
  std::uint64_t settled = 0;  // Of the last that was made with all deletions here.
  Duration rested{};
};

Task<Status> wipe(Shard& shard, bool caught_up, Wipes& wipes) {
  const std::uint64_t purged = shard.topology()->document().purged;
  Engine& engine = shard.store.engine();
  CO_TRY_ASSIGN(const auto stored, co_await offload(shard.loop, shard.workers, Pool::read, [&] {
                  return load_meta<std::uint64_t>(rows_of(engine), wiped_row);
                }));
  wipes.settled = stored.value_or(0);
  if (wipes.settled >= purged) co_return ok;

  const Duration begun = shard.loop.now();
  CO_TRY(co_await shard.store.checkpoint(shard.loop));
  // The commit also tells whether the compaction has failed.
  CO_TRY(co_await offload(shard.loop, shard.workers, Pool::scan, [&] {
    engine.compact();
    return save_meta(engine, wiped_row, encode(caught_up ? purged : wipes.settled));
  }));
  wipes.begun = purged;
  if (caught_up) wipes.settled = purged;
  wipes.rested = shard.loop.now() + rest_per_wipe * (shard.loop.now() - begun);
  co_return ok;
}

}  // namespace

BackgroundJob wiping_job(Shard& shard, const AntiEntropy& anti_entropy) {
  const auto wipes = std::make_shared<Wipes>();
  const auto caught_up = [&shard, &anti_entropy] { return anti_entropy.caught_up() && shard.peers.well(shard.self()); };
  const auto due = [&shard, wipes, caught_up] {
    const std::uint64_t purged = shard.topology()->document().purged;
    return purged > wipes->settled && (purged > wipes->begun || caught_up()) && shard.loop.now() >= wipes->rested;
  };
  return {"wiping", [&shard, wipes, caught_up] { return wipe(shard, caught_up(), *wipes); },
          every(shard.timing.anti_entropy / 4, shard.timing.anti_entropy), due};
}

}  // namespace dendro
