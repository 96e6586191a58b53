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
  std::uint64_t reads = 0;
};

class Workload {
 public:
  virtual ~Workload() = default;
  // One operation through a random node. Many run at once.
  virtual Task<> step() = 0;
  // Reads everything, on a healthy cluster.
  virtual Task<> audit() = 0;
};

inline constexpr const char* siblings_bucket = "siblings";  // Needs allow_mult.

inline constexpr const char* listed_bucket = "listed";  // Its n_val may change.

// Writes and deletes with a context or a condition: each replaces what its read saw, and nothing else.
std::unique_ptr<Workload> causal_objects(Cluster& cluster, Verdict& verdict);
// Writes and deletes without one: each replaces all that was acknowledged before it.
std::unique_ptr<Workload> overwritten_objects(Cluster& cluster, Verdict& verdict);
// The same with drops of the bucket, read through listings and an index.
std::unique_ptr<Workload> listed_objects(Cluster& cluster, Verdict& verdict);
// Sloppy writes, which reads may miss for a while but which are never lost.
std::unique_ptr<Workload> sloppy_objects(Cluster& cluster, Verdict& verdict);
// Counters are exact, and sets and lists neither lose a member nor get one back.
std::unique_ptr<Workload> datatypes(Cluster& cluster, Verdict& verdict);
// Each field has the latest value, an index finds what a read would, and a counter is exact.
std::unique_ptr<Workload> table_records(Cluster& cluster, Verdict& verdict);
// Overlapping and repeated deliveries, erases and queries.
std::unique_ptr<Workload> sensor_readings(Cluster& cluster, Verdict& verdict);

}  // namespace dendro::sim
