#pragma once

#include <cstdint>
#include <optional>

#include "base/msgpack.h"

namespace dendro {

// How many replicas must answer: a count from 0 up, or one of the two names.
enum class Quorum : std::int8_t { majority = -1, all = -2 };

// Each is unset where the next level decides: a request's fall back to the bucket's, and those to the defaults.
// Every acknowledgement is durable and from a primary, so the largest of r and pr, and of w, dw and pw, decides.
struct Quorums {
  std::optional<Quorum> r;
  std::optional<Quorum> pr;
  std::optional<Quorum> w;
  std::optional<Quorum> dw;
  std::optional<Quorum> pw;
  std::optional<bool> sloppy;
  DENDRO_FIELDS(r, pr, w, dw, pw, sloppy)
  bool operator==(const Quorums&) const = default;
};

// A bucket's settings, except n_val, which is part of the ring.
struct BucketProps {
  Quorums quorums;
  std::optional<bool> allow_mult;
  bool last_write_wins = false;
  DENDRO_FIELDS(quorums, allow_mult, last_write_wins)
  bool operator==(const BucketProps&) const = default;
};

}  // namespace dendro
