// What a client can ask of a simulated node. A null machine refuses the connection.
#pragma once

#include "coordinator/admin/admin.h"
#include "coordinator/objects/buckets.h"
#include "coordinator/objects/objects.h"
#include "coordinator/sensors/sensors.h"
#include "tests/sim/cluster.h"

namespace dendro::sim {

// A reading's time and value.
using Point = std::pair<Nanos, double>;

// Each value that a client puts has one entry in this index, whose term is the value's last byte.
inline constexpr const char* last_byte_index = "last_bin";
inline constexpr const char* company = "acme";
inline constexpr Nanos first_day = 19'000 * nanos_per_day;

Key key_in(std::string_view bucket, std::string_view name);
// Of the siblings that are not tombstones.
std::multiset<std::string> values_of(const Object& object);

class Client {
 public:
  Client(Cluster& cluster, Machine* machine, Quorums quorums = {})
      : cluster_(cluster), machine_(machine), quorums_(quorums) {}

  Task<Result<Object>> get(Key key) const;
  Task<Result<Object>> put(Key key, std::string value, std::optional<VersionVector> context = {}) const;
  // These two go the way of a batch.
  struct Put {
    Key key;
    std::string value;
    std::optional<VersionVector> context;
  };
  Task<Result<std::vector<Status>>> put_all(std::vector<Put> puts) const;
  Task<Result<Object>> get_beside(Key key, Key other) const;
  Task<Result<Object>> remove(Key key, std::optional<VersionVector> context = {}) const;
  // Each is made only if the key's live values are just `expected`. No value is a deletion.
  Task<Result<Object>> swap(Key key, std::multiset<std::string> expected, std::optional<std::string> value) const;
  Task<Result<std::vector<Found>>> list(ScanSpec spec) const;
  Task<Result<std::uint64_t>> drop(std::string bucket) const;

  // Takes points in order of time. A conflict's `reading` is the index of its point.
  Task<Result<WriteReport>> write(std::string serial, std::vector<Point> points,
                                  OnConflict on_conflict = OnConflict::refuse) const;
  Task<Status> erase(std::string serial, TimeSpan span) const;
  Task<Result<std::vector<QueryPiece>>> query(SensorQuery query) const;
  Task<Result<std::vector<SeriesInfo>>> series() const;
  Task<Result<std::vector<QueryPiece>>> latest() const;
  Task<Result<std::map<std::string, std::vector<Point>>>> readings(SeriesFilter filter = {}) const;

  Task<Result<RingStatus>> status() const;
  Task<Result<RebalancePlan>> rebalance(std::optional<std::uint32_t> partitions = {}) const;
  Task<Status> stage(Departure how, std::string address, std::string replacement = {}) const;
  Task<Status> edit_bucket(std::string bucket, std::function<void(BucketSettings&)> edit) const;

 private:
  Cluster& cluster_;
  Machine* machine_;
  Quorums quorums_;
};

// Rebalances through any node, again and again, until nothing is staged or changing. False if that takes minutes.
Task<bool> settle_ring(Cluster& cluster, std::optional<std::uint32_t> partitions = {});

// What a machine's disk holds.
Document document_on(const Machine& machine);
std::map<Key, std::uint64_t> digests_on(const Machine& machine);
// True if the rows of its indexes, expiries and tombstones are just those that follow from its heads.
bool derived_rows_are_right(const Machine& machine);

}  // namespace dendro::sim
