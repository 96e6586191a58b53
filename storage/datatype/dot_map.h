// The convergent structure under every data type: entries, and a clock of the operations that made or removed them.
// An entry is gone once some replica that had seen it has removed it, so removals leave nothing behind.
#pragma once

#include "storage/datatype/entry_store.h"

namespace dendro {

// A map as it travels. It has every entry that `base` does not cover, and within `complete` all others too. Nothing
// was removed outside those since `base`. A small map travels whole, and then has no base.
struct DotMapCopy {
  VersionVector base;
  VersionVector clock;
  std::vector<PathRange> complete;
  std::string entries;
  DENDRO_FIELDS(base, clock, complete, entries)
};

// A map always holds the effect of every operation that its clock covers. A copy leaves out only what its base covers,
// and merge() refuses it unless this map's clock covers that base, so a merge never raises the clock over a gap. Hence
// two maps with one clock hold the same, and the clock alone makes the digest.
class DotMap {
 public:
  struct Removal {
    VersionVector clock;  // A replica that has this one has made the removal.
    PathRange range;
    DENDRO_FIELDS(clock, range)
  };
  struct Stored {
    VersionVector clock;
    Dot issued;                     // The last dot that this replica gave out.
    VersionVector forgotten;        // Covers the removals that are no longer listed.
    std::vector<Removal> removals;  // The latest, so that a replica just behind needs no whole copy.
    EntryStore::Stored entries;
    DENDRO_FIELDS(clock, issued, forgotten, removals, entries)
  };

  static Result<DotMap> load(Stored stored);
  Result<Stored> seal(Parts& parts);

  const VersionVector& clock() const { return clock_; }
  const EntryStore& entries() const { return entries_; }

  // Starts an operation on this replica. Returns a base for its copy, which others have even if they lag a little.
  Result<VersionVector> begin(const Issuer& issuer, std::uint64_t random, std::int64_t time);
  // Both are part of the operation.
  void put(std::string_view path, std::string_view payload) { entries_.add({path, issued_, payload}); }
  // Removes the entries that `seen` covers. True if there were any.
  Result<bool> remove(const PathRange& range, const VersionVector& seen, Parts& parts);
  // For between the steps of an operation.
  Status settle(Parts& parts) { return entries_.settle(clock_, parts); }
  Dot dot() const { return issued_; }

  // For a replica whose clock covers `base`.
  Result<DotMapCopy> copy_for(const VersionVector& base, Parts& parts) const;
  // Removes all that this map holds. It is the same on every replica that holds the same.
  DotMapCopy erasure() const;
  // Errc::conflict if this replica lacks the copy's base, and must first catch up.
  Status merge(const DotMapCopy& copy, Parts& parts);

 private:
  DotMap(Stored stored, EntryStore entries);
  void note_removal(const VersionVector& clock, const PathRange& range);

  VersionVector clock_;
  Dot issued_;
  VersionVector forgotten_;
  std::vector<Removal> removals_;
  EntryStore entries_;
};

std::uint64_t digest_of(const VersionVector& clock);

}  // namespace dendro
