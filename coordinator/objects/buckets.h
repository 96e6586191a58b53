#pragma once

#include "coordinator/quorum/scan.h"

namespace dendro {

// What concerns a bucket as a whole, whatever the kind of its values. Used from one loop.
class Buckets {
 public:
  explicit Buckets(Coordinator& coordinator) : coordinator_(coordinator) {}

  // Of the live keys, or of the live entries of an index, in the range that `spec` gives.
  Scan list(ScanSpec spec);
  // The first buckets in the range that hold a live value and that `wanted` takes, in order. As fresh as a read.
  Task<Result<std::vector<std::string>>> names(BucketRange range, std::function<bool(const std::string&)> wanted);
  Task<Result<bool>> has_values(BucketId bucket);
  // Deletes all that was acknowledged before the call, and returns how many values that were. The properties stay.
  Task<Result<std::uint64_t>> drop(const BucketId& bucket);

 private:
  Coordinator& coordinator_;
};

}  // namespace dendro
