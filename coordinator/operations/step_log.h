#pragma once

#include <cstdint>
#include <string>

#include "base/msgpack.h"
#include "base/task.h"
#include "ring/key.h"
#include "storage/sensor/writers.h"

namespace dendro {

// How many readings, records or keys something changes.
struct Effect {
  std::uint64_t added = 0;
  std::uint64_t changed = 0;
  std::uint64_t erased = 0;
  std::uint64_t left = 0;  // By an undo, as they have changed since.
  DENDRO_FIELDS(added, changed, erased, left)
  bool operator==(const Effect&) const = default;

  std::uint64_t count() const { return added + changed + erased; }
  // It wraps, so that adding it takes that much away.
  Effect operator-(const Effect& less) const {
    return {added - less.added, changed - less.changed, erased - less.erased, left - less.left};
  }
  Effect& operator+=(const Effect& more) {
    return *this = {added + more.added, changed + more.changed, erased + more.erased, left + more.left};
  }
};

// Where an operation puts what it takes to undo it. A *step* is that for one write, in bytes that only the code for the
// bucket's kind of value reads. It is kept before its write is made, so undoing must allow for a write that never was.
class StepLog {
 public:
  virtual ~StepLog() = default;
  // If so, the operation counts what it would change, by calling keep(), and writes nothing.
  virtual bool dry_run() const = 0;
  // If not, keep() only counts, and the step may be empty.
  virtual bool keeps_steps() const = 0;
  // What the readings that it stores remember of it.
  virtual WriterTag tag() const { return 0; }
  // A step has at most a few MiB. If this fails, the write must not be made.
  virtual Task<Status> keep(const BucketId& bucket, std::string step, Effect effect) = 0;
};

}  // namespace dendro
