// Turns a value into rows: its parts, the rows that follow from its head, and the head itself.
#pragma once

#include <span>

#include "storage/store/layout.h"
#include "storage/store/pending_rows.h"
#include "storage/store/usage_tally.h"

namespace dendro {

// The rows that a key had when its value was loaded.
struct StoredRows {
  Row head_row;                        // Null if it had none.
  layout::Head head;                   // Points into that row. Its digest is zero if there is none.
  std::vector<PartId> parts;           // See layout::parts_in_rows.
  std::vector<Batch::Change> derived;  // See layout::derived_rows.
  Usage usage;

  Tier tier() const { return head.in_memory ? Tier::memory : Tier::disk; }
};

// `head` is `head_row` decoded, and `value` is as that head has it.
StoredRows stored_rows(const Key& key, Row head_row, const layout::Head& head, const Value& value);

// The parts of a value that is about to be written.
struct PartRows {
  std::vector<PartId> ids;  // All of them, sorted.
  std::vector<Batch::Change> added;
  std::size_t memory = 0;  // What all of them take, if they go to memory.

  // Gives up the only part, if that is new and small. Null if not.
  Row take_for_head();
};

// Fetches the parts of a sealed value that are not among `kept`, which is sorted.
Result<PartRows> collect_parts(const Key& key, const Value& value, Parts& parts, std::span<const PartId> kept,
                               Tier tier);

// Replaces the stored rows of one key, with a method for each sort of row. None can fail, so a value is never left half
// written. All go into one commit, so no reader and no crash can find a head without the rows that go with it.
class ValueWriter {
 public:
  // `stored` is empty or in the same tier, and is used up.
  ValueWriter(PendingRows& rows, Tier tier, const Key& key, StoredRows& stored)
      : rows_(rows), tier_(tier), key_(key), stored_(stored) {}

  void write_parts(PartRows parts);
  void write_derived(const layout::Head& head, const Value& value);
  // With the key's row in the ring index, if it is new.
  void write_head(const layout::Head& head);
  // About what the value takes if it is in memory, once all is written.
  std::size_t memory() const;

 private:
  void put(std::string row, Row value);

  PendingRows& rows_;
  Tier tier_;
  const Key& key_;
  StoredRows& stored_;
  std::size_t memory_ = 0;
};

void add_to_ring_index(PendingRows& rows, Tier tier, const Key& key);
// Deletes all of `stored`, and leaves it empty.
void erase_stored(PendingRows& rows, const Key& key, StoredRows& stored);

}  // namespace dendro
