// The entries of one value, kept so that adding one costs the same however many there are: the latest in the head,
// and the others in a few sorted runs of pages, each run several times the size of the next.
#pragma once

#include <forward_list>
#include <functional>

#include "storage/datatype/entry.h"
#include "storage/value.h"

namespace dendro {

enum class Direction : std::uint8_t { forward, backward };

class EntryStore {
 public:
  struct Page {
    std::uint64_t hash = 0;  // Of the part.
    std::string from;        // Above all paths of the page before, and above none of this one's.
    // The bytes of the part that are in use, so that taking entries off either end rewrites nothing.
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint32_t count = 0;
    DENDRO_FIELDS(hash, from, begin, end, count)
    // Once it has been read:
    Row part;
    std::vector<Entry> entries;
  };
  struct Run {
    VersionVector clock;  // Covers all its entries.
    std::string last;     // No path is greater.
    std::vector<Page> pages;
    DENDRO_FIELDS(clock, last, pages)
  };
  struct Stored {
    std::string_view latest;
    std::vector<Run> runs;  // The oldest first.
    DENDRO_FIELDS(latest, runs)
  };

  // The bytes of an entry that it hands out last until it is sealed.
  static Result<EntryStore> load(Stored stored);
  // Moves the latest entries to a run if they are many. `clock` covers all. The result lasts as long as the store.
  Result<Stored> seal(const VersionVector& clock, Parts& parts);

  // Keeps adding and removing cheap through a long operation. Entries that it has handed out do not outlast this.
  Status settle(const VersionVector& clock, Parts& parts);

  // Copies the entry's bytes. Requires that no entry supersedes it.
  void add(const Entry& entry);
  // True if there was one to remove.
  Result<bool> remove(const PathRange& range, const std::function<bool(const Entry&)>& chosen, Parts& parts);
  // Shows `visit` the entries that none supersedes, until it returns false. It passes over the runs that `seen` covers.
  Status scan(const PathRange& range, Direction direction, const std::function<bool(const Entry&)>& visit, Parts& parts,
              const VersionVector& seen = {}) const;

  // Those at the empty path, which never leave the head.
  std::span<const Entry> roots() const;
  // All three take superseded entries in.
  std::size_t count() const;
  std::size_t bytes() const;
  std::size_t paged_bytes() const;
  const std::vector<Run>& runs() const { return runs_; }
  std::vector<PartId> part_ids() const;

 private:
  class Reader;
  std::string_view keep(std::string_view bytes) { return bytes.empty() ? bytes : kept_.emplace_front(bytes); }
  void sort_latest() const;
  Status flush(const VersionVector& clock, Parts& parts);

  std::forward_list<std::string> kept_;
  mutable std::vector<Entry> latest_;
  mutable std::size_t sorted_ = 0;  // How many of latest_, from the first, are in order.
  mutable std::vector<Run> runs_;   // Pages are read on demand.
};

}  // namespace dendro
