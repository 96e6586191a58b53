#include "storage/datatype/dot_map.h"

#include <algorithm>
#include <set>

#include "base/hash.h"

namespace dendro {
namespace {

constexpr std::size_t removals_listed = 32;
constexpr std::size_t listed_path_bytes = 512;

std::uint64_t shadow_of(std::uint64_t actor) { return mix64(~actor); }

bool before(const Entry& a, const Entry& b) { return a.place() < b.place(); }

}  // namespace

std::uint64_t digest_of(const VersionVector& clock) {
  std::uint64_t digest = 0;
  for (const Dot dot : clock.dots) digest = mix64(mix64(digest ^ dot.actor) + dot.counter) | 1U;
  return digest;
}

DotMap::DotMap(Stored stored, EntryStore entries)
    : clock_(std::move(stored.clock)),
      issued_(stored.issued),
      forgotten_(std::move(stored.forgotten)),
      removals_(std::move(stored.removals)),
      entries_(std::move(entries)) {}

Result<DotMap> DotMap::load(Stored stored) {
  TRY_ASSIGN(EntryStore entries, EntryStore::load(std::move(stored.entries)));
  return DotMap(std::move(stored), std::move(entries));
}

Result<DotMap::Stored> DotMap::seal(Parts& parts) {
  TRY_ASSIGN(EntryStore::Stored entries, entries_.seal(clock_, parts));
  std::size_t left = removals_.size();
  std::erase_if(removals_, [&](const Removal& removal) {
    const bool unwieldy = removal.range.to.empty() || removal.range.to.size() > listed_path_bytes;
    const bool forget = left-- > removals_listed || entries.runs.empty() || unwieldy;
    if (forget) forgotten_.merge(removal.clock);
    return forget;
  });
  return Stored{clock_, issued_, forgotten_, removals_, std::move(entries)};
}

Result<VersionVector> DotMap::begin(const Issuer& issuer, std::uint64_t random, std::int64_t time) {
  VersionVector base = forgotten_;
  for (const Removal& removal : removals_) base.merge(removal.clock);
  for (const EntryStore::Run& run : entries_.runs()) base.merge(run.clock);
  TRY_ASSIGN(issued_, next_dot(clock_, issued_, issuer, random, time));
  clock_.add(issued_);
  return base;
}

void DotMap::note_removal(const VersionVector& clock, const PathRange& range) {
  // Popping a list removes ever wider ranges from one end, so the last one or two usually give way.
  const auto recent = removals_.end() - std::min<std::ptrdiff_t>(std::ssize(removals_), removals_listed);
  const auto implied = [&](const Removal& old) { return range.contains(old.range) && clock.covers(old.clock); };
  removals_.erase(std::remove_if(recent, removals_.end(), implied), removals_.end());
  removals_.push_back({clock, range});
}

Result<bool> DotMap::remove(const PathRange& range, const VersionVector& seen, Parts& parts) {
  const auto was_seen = [&](const Entry& entry) { return seen.covers(entry.dot); };
  TRY_ASSIGN(const bool any, entries_.remove(range, was_seen, parts));
  if (any) note_removal(clock_, range);
  return any;
}

Result<DotMapCopy> DotMap::copy_for(const VersionVector& base, Parts& parts) const {
  const bool whole = entries_.runs().empty() || !base.covers(forgotten_);
  DotMapCopy copy{.clock = clock_};
  if (whole) {
    copy.complete.emplace_back();
  } else {
    for (const Dot dot : clock_.dots) {
      if (base.counter(dot.actor) > 0) copy.base.add({dot.actor, std::min(dot.counter, base.counter(dot.actor))});
    }
    for (const Removal& removal : removals_) {
      if (!base.covers(removal.clock)) copy.complete.push_back(removal.range);
    }
  }
  std::vector<Entry> entries;
  const auto take_new = [&](const Entry& entry) {
    if (!copy.base.covers(entry.dot)) entries.push_back(entry);
    return true;
  };
  TRY(entries_.scan({}, Direction::forward, take_new, parts, copy.base));
  if (!copy.base.dots.empty()) {
    // The receiver removes what a complete range lacks, so those ranges need their old entries too.
    const auto take_old = [&](const Entry& entry) {
      if (copy.base.covers(entry.dot)) entries.push_back(entry);
      return true;
    };
    for (const PathRange& range : copy.complete) TRY(entries_.scan(range, Direction::forward, take_old, parts));
    std::ranges::sort(entries, before);
    const auto same = [](const Entry& a, const Entry& b) { return a.place() == b.place(); };
    entries.erase(std::unique(entries.begin(), entries.end(), same), entries.end());
  }
  copy.entries = pack_entries(entries);
  return copy;
}

// A copy whose clock is covered changes nothing, so an erasure needs dots of its own. Each actor has a *shadow*, whose
// dot N stands for "remove the entries of that actor up to N". That means the same whoever issues it, and includes
// the shadow's earlier dots, so any replica may issue it. However often a map is erased, its clock at most doubles.
DotMapCopy DotMap::erasure() const {
  DotMapCopy copy{.clock = clock_, .complete = {PathRange{}}};
  if (entries_.count() == 0) return copy;
  std::set<std::uint64_t> shadows;
  for (const Dot dot : clock_.dots) shadows.insert(shadow_of(dot.actor));
  for (const Dot dot : clock_.dots) {
    if (!shadows.contains(dot.actor)) copy.clock.add({shadow_of(dot.actor), dot.counter});
  }
  return copy;
}

Status DotMap::merge(const DotMapCopy& copy, Parts& parts) {
  TRY_ASSIGN(const std::vector<Entry> theirs, unpack_entries(copy.entries));
  const auto known = [&](const Entry& entry) { return copy.clock.covers(entry.dot); };
  if (!copy.clock.well_formed() || !copy.base.well_formed() || !std::ranges::all_of(theirs, known)) {
    return error(Errc::corrupt, "a copy of a data type contradicts its own clock");
  }
  if (clock_.covers(copy.clock)) return ok;
  if (!clock_.covers(copy.base)) return error(Errc::conflict, "a replica has missed earlier operations on the key");
  const auto removed = [&](const Entry& entry) {
    const auto same = std::lower_bound(theirs.begin(), theirs.end(), entry, before);
    return known(entry) && (same == theirs.end() || same->path != entry.path || same->dot != entry.dot);
  };
  for (const PathRange& range : copy.complete) {
    TRY(entries_.remove(range, removed, parts));
    note_removal(copy.clock, range);
  }
  for (const Entry& entry : theirs) {
    if (!clock_.covers(entry.dot)) entries_.add(entry);
  }
  clock_.merge(copy.clock);
  return ok;
}

}  // namespace dendro
