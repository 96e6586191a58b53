// A node's values, of every kind, on one engine.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/task.h"
#include "storage/kinds.h"
#include "storage/store/inquiry.h"
#include "storage/store/lane.h"

namespace dendro {

struct KeyDigest {
  Key key;
  std::uint64_t digest = 0;
  DENDRO_FIELDS(key, digest)
};

// A page of an index. `resume` is empty at the end.
struct KeyPage {
  std::vector<KeyDigest> entries;
  std::string resume;
  DENDRO_FIELDS(entries, resume)
};

struct TombstonePage : KeyPage {
  std::uint32_t generation = 0;  // The greatest Value::generation().
};

// Any thread may call. The methods that return no Task or Pending may wait for the disk, unless they say otherwise.
class Store {
 public:
  static std::size_t lane_count(std::size_t loops);
  // Refuses a format that it does not know, and replays the journal.
  static Result<std::unique_ptr<Store>> open(Engine& engine, Workers& workers, std::size_t loops, std::int64_t time);

  Engine& engine() { return commons_.engine; }
  MemoryBudget& memory_budget() { return commons_.budget; }
  // Gives the commits that begin from now on these buckets' properties. Does not block.
  void configure(std::shared_ptr<const Topology> topology);
  std::size_t lanes() const { return lanes_.size(); }
  std::size_t lane_of(KeyView key) const {
    const std::size_t small = lanes_.size() - commons_.lanes_with_tails;
    // Scales the top half of the point to a lane, so that each lane has one arc of the ring.
    const auto share_of = [&](std::size_t lanes) { return (key.point >> 32U) * lanes >> 32U; };
    return is_bulky(key) ? small + share_of(commons_.lanes_with_tails) : share_of(small);
  }
  auto in_lane(std::size_t lane) const {
    return [this, lane](KeyView key) { return lane_of(key) == lane; };
  }
  Tails& tails(std::size_t lane) { return lanes_[lane]->tails(); }

  // `edit` may touch only the keys of that lane. `time` becomes their layout::Head::committed.
  Lane::Pending edit(Loop& loop, std::size_t lane, std::int64_t time, Edit edit) {
    return {*lanes_[lane], loop, time, std::move(edit)};
  }
  // Returns once every edit that was queued before it has ended, even if some lane fails. After a success, all that can
  // be read is synced.
  Task<Status> flush(Loop& loop);
  // Moves to the disk the values in memory whose buckets now belong there.
  Task<Status> move_to_disk(Loop& loop, std::int64_t time);
  // Has each lane seal its tails and delete its journal, unless it is doing so already. Returns once all have ended,
  // with a failure if any had one. Nothing is lost then, as the journal stays.
  Task<Status> checkpoint(Loop& loop);

  Result<ReadResult> read(const Key& key, const Inquiry& inquiry);
  // The same, if it needs no disk and little work.
  std::optional<ReadResult> peek(const Key& key, const Inquiry& inquiry);
  // The indexes of the changes that no open tail admits. Needs no disk.
  Result<std::vector<std::uint32_t>> screen(std::string_view changes);
  // The keys in these ascending arcs that `wanted` takes, in ring order. A key may be listed with digest zero.
  Result<KeyPage> list(std::span<const Arc> arcs, std::string_view resume,
                       const std::function<bool(const Key&)>& wanted);
  Result<TombstonePage> list_tombstones(std::string_view resume, const std::function<bool(const Key&)>& wanted);
  // The keys that have expired by `now`, a page at a time, without their digests.
  Result<KeyPage> list_expired(std::int64_t now, std::string_view resume);

  // Starts to keep both up to date. They are whole once the heads under the returned cursor have been added to them,
  // and stay right until the engine next recovers.
  Result<std::unique_ptr<Cursor>> install_sums(std::shared_ptr<DigestTree> tree, std::shared_ptr<UsageTally> tally);
  // Likewise, for add_days().
  Result<std::unique_ptr<Cursor>> install_catalogue(std::shared_ptr<SeriesCatalogue> catalogue);
  // Null unless it is current. Does not block.
  std::shared_ptr<SeriesCatalogue> catalogue();

 private:
  Store(Engine& engine, Workers& workers, std::size_t loops);
  Status replay_journal(std::int64_t time);

  LaneCommons commons_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace dendro
