#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/msgpack.h"

namespace dendro {

// How many replicas must answer: a count from 0 up, or one of the two names.
enum class Quorum : std::int8_t { majority = -1, all = -2 };

// Each is unset where the next level decides: a request's fall back to the bucket's, and those to the defaults.
// Every acknowledgement is durable and, without `sloppy`, from a primary. Then the largest of r and pr, and of w, dw,
// pw and node_confirms, decides.
struct Quorums {
  std::optional<Quorum> r;
  std::optional<Quorum> pr;
  std::optional<Quorum> w;
  std::optional<Quorum> dw;
  std::optional<Quorum> pw;
  std::optional<bool> sloppy;
  std::optional<Quorum> node_confirms;
  std::optional<Quorum> rw;          // Stands for r and w in a deletion.
  std::optional<bool> notfound_ok;   // If false, an object that r replicas lack is looked for on all,
  std::optional<bool> basic_quorum;  // or with this on a majority.
  DENDRO_FIELDS(r, pr, w, dw, pw, sloppy, node_confirms, rw, notfound_ok, basic_quorum)
  bool operator==(const Quorums&) const = default;
};

enum class DataType : std::uint8_t { counter = 1, set = 2, gset = 3, map = 4, hll = 5, list = 6 };
enum class Backend : std::uint8_t { disk = 0, memory = 1 };

inline constexpr std::uint8_t hll_precision_min = 4;
inline constexpr std::uint8_t hll_precision_default = 14;
inline constexpr std::uint8_t hll_precision_max = 16;
inline constexpr std::uint64_t memory_limit_default = std::uint64_t{64} << 20U;

// The settings of a bucket or of a bucket type, except n_val, which is part of the ring. What a bucket leaves unset,
// its type decides.
struct BucketProps {
  Quorums quorums;
  std::optional<bool> allow_mult;
  std::optional<bool> last_write_wins;
  std::optional<bool> write_once;
  std::optional<DataType> datatype;
  std::optional<std::uint8_t> hll_precision;
  std::optional<std::int64_t> ttl;  // In nanoseconds. Zero keeps for good.
  std::optional<Backend> backend;
  std::optional<std::uint64_t> memory_limit;  // In bytes on each node.
  std::string indexing;                       // What Value::index_entries is given. It is stored with each value.
  std::map<std::string, std::string> inert;   // Properties that are only shown again, as JSON.
  DENDRO_FIELDS(quorums, allow_mult, last_write_wins, write_once, datatype, hll_precision, ttl, backend, memory_limit,
                indexing, inert)
  bool operator==(const BucketProps&) const = default;

  bool latest_wins() const { return last_write_wins == true || write_once == true || allow_mult == false; }
  bool in_memory() const { return backend == Backend::memory; }
  // The Value::expires() of a write that is made at `now`.
  std::int64_t expiry(std::int64_t now) const { return ttl > 0 ? now + *ttl : 0; }
};

// `own`, with what it leaves unset taken from `fallback`.
Quorums inherit(Quorums own, const Quorums& fallback);
BucketProps inherit(BucketProps own, const BucketProps& fallback);

// Why effective properties may not change like this, by property. `before` is null for a new type.
std::map<std::string, std::string> objections_to(const BucketProps* before, const BucketProps& after);

}  // namespace dendro
