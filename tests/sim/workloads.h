// Clients that remember what they were told, and check each read against the promises.
#pragma once

#include <memory>

#include "tests/sim/requests.h"

namespace dendro::sim {

// What the checks found, and how much there was to check.
struct Verdict {
  std::vector<std::string> violations;
  std::uint64_t acknowledged = 0;
  std::uint64_t unknown = 0;
  std::uint64_t unavailable = 0;  // Writes that were refused for no fault of their own.
  std::uint64_t reads = 0;
};

class Workload {
 public:
  virtual ~Workload() = default;
  // One operation through a random node. Many run at once.
  virtual Task<> step() = 0;
  // Reads everything, on a healthy cluster.
  virtual Task<> audit() = 0;
  // From now on no fault strikes, the ring stands still and at most one clock is wrong, so more is promised.
  virtual void expect_health() = 0;
  virtual const Verdict& verdict() const = 0;
};

inline constexpr std::int64_t storm_ttl = Duration(1h).count();

inline constexpr const char* siblings_bucket = "siblings";  // Needs allow_mult.

inline constexpr const char* listed_bucket = "listed";  // Its n_val may change.

// Writes and deletes with a context or a condition: each replaces what its read saw, and nothing else.
std::unique_ptr<Workload> causal_objects(Cluster& cluster);
// Writes and deletes without one: each replaces all that was acknowledged before it.
std::unique_ptr<Workload> overwritten_objects(Cluster& cluster);
// The same with drops of the bucket, read through listings and an index.
std::unique_ptr<Workload> listed_objects(Cluster& cluster);
// Sloppy writes, which reads may miss for a while but which are never lost.
std::unique_ptr<Workload> sloppy_objects(Cluster& cluster);
// Counters are exact, and sets and lists neither lose a member nor get one back.
std::unique_ptr<Workload> datatypes(Cluster& cluster);
// A set is deleted and filled again: a deletion takes all before it and nothing after, and leaves no longer clock.
std::unique_ptr<Workload> refilled_set(Cluster& cluster);
// Each field has the latest value, an index finds what a read would, and a counter is exact.
std::unique_ptr<Workload> table_records(Cluster& cluster);
// A record's set and list keep the changes of racing writers, and a removal stays.
std::unique_ptr<Workload> table_collections(Cluster& cluster);
// An alias names one record, is refused to others while it does, and is free again once it is given up.
std::unique_ptr<Workload> table_aliases(Cluster& cluster);
// Overlapping and repeated deliveries, erases and queries.
std::unique_ptr<Workload> sensor_readings(Cluster& cluster);
// Operations on readings, live writes and undos, one after another and each repeated until it is done, against a model.
std::unique_ptr<Workload> undone_readings(Cluster& cluster);
// The same for imports into a table, and for restores and drops of a bucket.
std::unique_ptr<Workload> undone_records(Cluster& cluster);
std::unique_ptr<Workload> undone_objects(Cluster& cluster);
// Writers race with erases and replaces of their span, and all that they were told is stored is there after the undo.
std::unique_ptr<Workload> raced_removals(Cluster& cluster);

}  // namespace dendro::sim
