#pragma once

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/msgpack.h"
#include "storage/value.h"

namespace dendro {

// Names one write to one key: the `counter`th that `actor` ordered.
struct Dot {
  std::uint64_t actor = 0;
  std::uint64_t counter = 0;
  DENDRO_FIELDS(actor, counter)
  bool operator==(const Dot&) const = default;
  bool operator<(const Dot& other) const { return fields() < other.fields(); }
};

// The writes that a copy of an object, or a client, has seen: the latest dot of each actor, ordered by actor.
struct VersionVector {
  boost::container::small_vector<Dot, 2> dots;
  DENDRO_FIELDS(dots)
  bool operator==(const VersionVector&) const = default;

  // Zero for an actor that it has not seen.
  std::uint64_t counter(std::uint64_t actor) const;
  bool covers(Dot dot) const { return counter(dot.actor) >= dot.counter; }
  bool covers(const VersionVector& other) const;
  void add(Dot dot);
  void merge(const VersionVector& other);
  bool well_formed() const;
};

// The dot for a replica's next write to a key, where `issued` was its last. An actor goes on only while the replica is
// sure to remember all that it issued: within one run of the process, and while it has held the key without a break.
// So a crash, a restored folder, a handoff or a reap cannot reuse a dot. In a long vector it also goes on into a later
// run, as Issuer::resumes() allows. `time` is that of the write.
Result<Dot> next_dot(const VersionVector& clock, Dot issued, const Issuer& issuer, std::uint64_t random,
                     std::int64_t time);

// The bytes inside a client's X-Riak-Vclock.
std::string encode_context(const VersionVector& clock);
Result<VersionVector> decode_context(std::string_view bytes);

// The dots of a *hasty* actor may leave its replica before they are synced. One may be on its way to a quorum when the
// replica loses it, so no later run goes on with that actor. The actor that brings a vector to Issuer::runs_named
// entries is not hasty, nor is any after it.
inline constexpr std::uint64_t hasty_bit = 1;
inline bool is_hasty(Dot dot) { return (dot.actor & hasty_bit) != 0; }

}  // namespace dendro
