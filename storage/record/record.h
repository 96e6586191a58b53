// A record is a set of cells, each what one write gave to one field. Its merge is their union, less the cells that can
// never show again.
#pragma once

#include <boost/container/small_vector.hpp>

#include <forward_list>
#include <span>
#include <tuple>

#include "base/hash.h"
#include "storage/record/field_value.h"

namespace dendro {

// The record's own fields.
// Hides all cells that are no later. It holds an Ending.
inline constexpr FieldId deleted_field = 0;
// Every write but a deletion has one. It holds when the record expires, negated if the table's ttl decided that.
inline constexpr FieldId written_field = 1;
inline constexpr FieldId created_field = 2;
// Each of its cells removes others. It is a retraction (see retraction.h), or has a unique slot and holds a Forgetting.
// Of format level 2.
inline constexpr FieldId forgotten_field = 3;

inline constexpr std::int64_t dawn_of_time = INT64_MIN;
inline constexpr std::int64_t end_of_time = INT64_MAX;

// The first byte of the slot of a cell that changes a field's last whole value.
enum class Slot : char {
  element = 'e',   // Then an element of a set, which is in it if the cell has a value.
  appended = 'a',  // Then something unique. The value is an item of a list.
  removed = 'r',   // Then an item, of which the list has lost all that came earlier.
  tally = 't'      // Then a replica and the time of the value that it adds to. The value is the sum of its increments.
};

// How a cell came to be, beside its time and source. All but the defaults are of format level 2.
struct Provenance {
  // A *repeat* is an import's word that the field still had this value. It beats older writes as any cell does, but
  // while it equals what came before, it is no version of the record and gives the field no new time.
  enum class Manner : std::uint8_t { direct, imported, repeated };
  static constexpr std::uint64_t spares_all = UINT64_MAX;

  std::uint64_t token = 0;  // The writer's. Zero for none.
  std::uint64_t spared =
      0;  // A repeat supersedes only repeats, and of those the ones that are older by more than this.
  Manner manner = Manner::direct;
  std::uint16_t born = 0;        // The record's generation when the cell was first written,
  std::uint16_t generation = 0;  // and when it last was. No cell supersedes one of a later generation.

  auto operator<=>(const Provenance&) const = default;
};

struct Cell {
  FieldId field = 0;
  std::string_view slot;  // Empty for a whole value.
  std::int64_t time = 0;
  std::string_view source;
  std::string_view value;
  Provenance provenance;

  bool is_repeat() const { return provenance.manner == Provenance::Manner::repeated; }
};

// Of the cells in one slot, the last in this order counts.
inline bool comes_before(const Cell& a, const Cell& b) {
  if (a.field != b.field) return a.field < b.field;
  if (a.slot != b.slot) return a.slot < b.slot;
  if (a.time != b.time) return a.time < b.time;
  if (a.is_repeat() != b.is_repeat()) return a.is_repeat();
  return std::tie(a.source, a.value, a.provenance) < std::tie(b.source, b.value, b.provenance);
}

// The cells of the first field among those of a record. Requires some.
std::span<const Cell> first_field_of(std::span<const Cell> cells);
// The time of the last whole value among one field's cells that is no later than `time`.
std::int64_t last_whole(std::span<const Cell> cells, std::int64_t time);

// What is kept of a record that no longer exists.
struct Ending {
  std::int64_t expires = 0;  // From then on the store may forget it.
  // An encoded record with the last values of the fields that grants match, which tell whose it was. Of format level 2.
  std::string_view remains;

  static Ending parse(std::string_view value);
  std::string encode() const;
};

// Names the cells in one slot, up to a time.
struct Forgotten {
  std::uint64_t place = 0;
  std::int64_t time = 0;

  static Forgotten up_to(const Cell& cell) { return {hash64(cell.slot, cell.field), cell.time}; }
};

// The value of a cell of `forgotten_field`.
struct Forgetting {
  std::string_view cells;  // A flat list of Forgotten.
  std::string_view trace;  // Only coordinators read it.

  static Forgetting parse(std::string_view value);
  std::string encode() const;
};

// Ascending.
using FieldChoice = boost::container::small_vector<FieldId, 16>;

class Record {
 public:
  Record() = default;
  Record(Record&&) = default;
  Record& operator=(Record&&) = default;
  // No bytes are the empty record. The cells point into the bytes.
  // With `only`, it has just its own cells and those of these fields.
  static Result<Record> parse(std::string_view bytes, const FieldChoice* only = nullptr);
  // The same cells give the same bytes.
  std::string encode() const;

  // The cells point to what this is given. keep() makes bytes last as long as the record. Call settle() after the last.
  void add(const Cell& cell) { cells_.push_back(cell); }
  void reserve(std::size_t cells) { cells_.reserve(cells); }
  std::string_view keep(std::string bytes) { return kept_.emplace_front(std::move(bytes)); }
  void settle();
  // The cells point to what those of `other` do.
  void merge(const Record& other);

  // With one whole value for each field, as it stood at `time`. The cells point to what this record's do.
  Record as_of(std::int64_t time) const;
  // False if it had been written by then, but has forgotten how it stood.
  bool remembers(std::int64_t time) const { return time >= horizon || time < first || updated() == dawn_of_time; }

  std::span<const Cell> cells() const { return cells_; }
  std::span<const Cell> cells_of(FieldId field) const;
  // The last in the slot, or null.
  const Cell* find(FieldId field, std::string_view slot = {}) const;
  std::string_view value(FieldId field) const;
  // Of that cell, or `dawn_of_time`.
  std::int64_t time_of(FieldId field, std::string_view slot = {}) const;
  bool exists() const { return time_of(written_field) > time_of(deleted_field); }
  // Of its last write or deletion. That may be a repeat, except in what as_of() gave.
  std::int64_t updated() const { return std::max(time_of(written_field), time_of(deleted_field)); }
  std::int64_t expires() const;
  // The times of its writes and deletions, ascending. Repeats do not count.
  std::vector<std::int64_t> versions() const;
  // The latest time that any cell has, and no less than `erased`.
  std::int64_t latest() const;
  // Each undo begins a new one.
  std::uint16_t generation() const;
  // Requires that it does not exist.
  Ending ending() const;

  std::int64_t first = end_of_time;     // The time of its first write.
  std::int64_t horizon = dawn_of_time;  // What was superseded by then is forgotten.
  std::int64_t erased = dawn_of_time;   // So is all that was written by then, as it has expired.

 private:
  void drop_superseded();
  void drop_retracted();
  void drop_forgotten();

  std::vector<Cell> cells_;
  std::forward_list<std::string> kept_;
};

// Whether two records that as_of() gave have the same values, from the same times.
bool show_the_same(const Record& a, const Record& b);

// The slot in which a replica sums its increments of a counter whose whole value, or deletion, has that time.
std::string tally_slot(std::uint32_t replica, std::int64_t base);

}  // namespace dendro
