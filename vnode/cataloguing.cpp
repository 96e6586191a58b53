#include "vnode/cataloguing.h"

#include "storage/store/catalogue_page.h"

namespace dendro {
namespace {

// `fitted` is the fence whose ring the catalogue was last found to fit.
Task<Status> fit_catalogue(Shard& shard, std::uint64_t& fitted) {
  const auto topology = shard.topology();
  auto groups = SeriesCatalogue::groups_in(topology->reading(), shard.self());
  if (const auto held = shard.store.catalogue(); !held || held->groups() != groups) {
    const auto catalogue = std::make_shared<SeriesCatalogue>(std::move(groups), shard.store.engine().recoveries());
    CO_TRY_ASSIGN(const auto cursor, co_await offload(shard.loop, shard.workers, Pool::scan,
                                                      [&] { return shard.store.install_catalogue(catalogue); }));
    for (bool whole = false; !whole;) {
      CO_TRY_ASSIGN(whole, co_await offload(shard.loop, shard.workers, Pool::scan,
                                            [&] { return add_days(*cursor, *catalogue); }));
    }
    catalogue->mark_whole();
  }
  fitted = topology->fence();
  co_return ok;
}

}  // namespace

BackgroundJob catalogue_job(Shard& shard) {
  const auto fitted = std::make_shared<std::uint64_t>();
  return {"catalogue", [&shard, fitted] { return fit_catalogue(shard, *fitted); },
          every(shard.timing.poll, shard.timing.anti_entropy),
          [&shard, fitted] { return *fitted != shard.topology()->fence() || !shard.store.catalogue(); }};
}

}  // namespace dendro
