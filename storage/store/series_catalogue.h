#pragma once

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "ring/placement/topology.h"

namespace dendro {

// What a node holds of each series, whatever its age, in a few numbers. It follows from the heads of the days, is kept
// in memory only, and is built anew at each start. Any thread may call.
//
// The days of a series lie all over the ring, and can be compared only with a node that holds the same ones. So they
// are summed by *group*: the partitions that have the same replicas. Three nodes have one group.
class SeriesCatalogue {
 public:
  using Group = std::uint16_t;
  static constexpr Group foreign_group = 0;
  // For each partition.
  static std::vector<Group> groups_in(const Placement& ring, NodeId self);

  // Sums wrap, so they may be made in any order.
  struct Sums {
    std::uint64_t digest = 0;
    std::uint64_t readings = 0;
    // No day outside these has readings. They may be too wide once a day has been erased.
    std::int32_t first_day = INT32_MAX;
    std::int32_t last_day = INT32_MIN;
    Group group = foreign_group;

    void include(std::int32_t day) {
      first_day = std::min(first_day, day);
      last_day = std::max(last_day, day);
    }
  };
  // A day that has a tail changes with every reading. So it is left out of the sums, though not out of their days.
  struct OpenDay {
    std::int32_t day = 0;
    Group group = foreign_group;
  };
  // What has been worked out from days whose digests have this sum.
  struct Memo {
    std::uint64_t digest = 0;
    std::string bytes;
  };
  struct Entry {
    boost::container::small_vector<Sums, 1> sums;
    boost::container::small_vector<OpenDay, 1> open;
    std::shared_ptr<const Memo> memo;
    std::uint64_t version = 0;
  };
  // What a day has in its rows.
  struct Stored {
    std::uint64_t digest = 0;
    std::uint64_t readings = 0;
  };

  SeriesCatalogue(std::vector<Group> groups, std::uint64_t recoveries)
      : groups_(std::move(groups)), recoveries_(recoveries) {}

  const std::vector<Group>& groups() const { return groups_; }
  Group group_of(KeyView day) const { return groups_[partition_of(day.point, groups_.size())]; }
  // What a day's digest adds to a sum.
  static std::uint64_t share_of(KeyView day, std::uint64_t digest) {
    return digest == 0 ? 0 : mix64(digest + day.point);
  }

  // These pass over keys that are not a series-day's. A change of an open day's rows has sealed its tail.
  void change(KeyView day, Stored before, Stored after);
  void open(KeyView day, Stored stored);
  // For each head as it was when the changes began to come.
  void add(KeyView day, Stored stored);
  // Call it once every head has been added.
  void mark_whole() { whole_ = true; }
  // Whether it is whole, and the engine has not recovered since it was begun.
  bool is_current(std::uint64_t recoveries) const { return whole_ && recoveries == recoveries_; }

  // A series goes by the bytes that its days' keys begin with. Returns the first of this bucket from `from` on, as it
  // is now. Errc::too_large for a bucket that did not fit into limits::catalogue_bytes.
  Result<std::optional<std::pair<std::string, Entry>>> find(std::string_view bucket, std::string_view from) const;
  // Takes the memo, and the narrower days unless the series has changed since find() gave the entry.
  void refine(const std::string& series, const Entry& entry);

 private:
  using Entries = std::map<std::string, Entry, std::less<>>;

  template <class Change>
  void edit(KeyView day, Change change);
  static std::size_t bytes_of(const Entries::value_type& series);
  void give_up_on(std::string_view bucket);

  const std::vector<Group> groups_;
  const std::uint64_t recoveries_;
  std::atomic<bool> whole_ = false;
  mutable std::mutex mutex_;
  Entries entries_;
  std::set<std::string, std::less<>> given_up_;
  std::size_t bytes_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace dendro
