// A record is a set of cells, each what one write gave to one field. Its merge is their union, less the cells that can
// never show again.
#pragma once

#include <forward_list>
#include <span>
#include <tuple>

#include "base/hash.h"
#include "storage/record/field_value.h"

namespace dendro {

// The record's own fields.
// Hides all cells that are no later. It holds the time from which the store may forget it.
inline constexpr FieldId deleted_field = 0;
// Every write but a deletion has one. It holds when the record expires, negated if the table's ttl decided that.
inline constexpr FieldId written_field = 1;
inline constexpr FieldId created_field = 2;
// Each of its cells holds a Forgetting, and removes the cells that this names. Its slot is unique. Of format level 2.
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

struct Cell {
  FieldId field = 0;
  std::string_view slot;  // Empty for a whole value.
  std::int64_t time = 0;
  std::string_view source;
  std::string_view value;

  // Of the cells in one slot, the last in this order counts.
  auto order() const { return std::tie(field, slot, time, source, value); }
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

class Record {
 public:
  Record() = default;
  Record(Record&&) = default;
  Record& operator=(Record&&) = default;
  // No bytes are the empty record. The cells point into the bytes.
  static Result<Record> parse(std::string_view bytes);
  // The same cells give the same bytes.
  std::string encode() const;

  // The cells point to what this is given. keep() makes bytes last as long as the record. Call settle() after the last.
  void add(const Cell& cell) { cells_.push_back(cell); }
  std::string_view keep(std::string bytes) { return kept_.emplace_front(std::move(bytes)); }
  void settle();
  // The cells point to what those of `other` do.
  void merge(const Record& other);

  // With one whole value for each field, as it stood at `time`. The cells point to what this record's do.
  Record as_of(std::int64_t time) const;
  // False if it had been written by then, but has forgotten how it stood.
  bool remembers(std::int64_t time) const { return time >= horizon || time < first; }

  std::span<const Cell> cells() const { return cells_; }
  std::span<const Cell> cells_of(FieldId field) const;
  // The last in the slot, or null.
  const Cell* find(FieldId field, std::string_view slot = {}) const;
  std::string_view value(FieldId field) const;
  // Of that cell, or `dawn_of_time`.
  std::int64_t time_of(FieldId field, std::string_view slot = {}) const;
  bool exists() const { return time_of(written_field) > time_of(deleted_field); }
  // Of its last write or deletion.
  std::int64_t updated() const { return std::max(time_of(written_field), time_of(deleted_field)); }
  std::int64_t expires() const;
  // The times of its writes and deletions, ascending.
  std::vector<std::int64_t> versions() const;

  std::int64_t first = end_of_time;     // The time of its first write.
  std::int64_t horizon = dawn_of_time;  // What was superseded by then is forgotten.
  std::int64_t erased = dawn_of_time;   // So is all that was written by then, as it has expired.

 private:
  void drop_forgotten();

  std::vector<Cell> cells_;
  std::forward_list<std::string> kept_;
};

// The slot in which a replica sums its increments of a counter whose whole value, or deletion, has that time.
std::string tally_slot(std::uint32_t replica, std::int64_t base);

}  // namespace dendro
