// Decides from the replicas' answers which readings of a write are new, duplicates or conflicts, and makes the copies
// that store the rest. It does no I/O.
#pragma once

#include <set>
#include <unordered_map>

#include "coordinator/sensors/day_fence.h"
#include "coordinator/sensors/fates.h"
#include "coordinator/sensors/write_step.h"
#include "vnode/messages.h"

namespace dendro {

inline bool takes_raced_readings(OnConflict on_conflict) {
  return on_conflict == OnConflict::move || on_conflict == OnConflict::restore;
}

// One try of Sensors::write, between its steps. prepare() and settle() compute, and run on a worker.
class WritePlan {
 public:
  struct Manner {
    OnConflict on_conflict = OnConflict::refuse;
    WriterTag tag = 0;
    bool removes = true;  // Only the first try removes what is to go. A later one just stores.
    Level level = first_level;
  };
  WritePlan(const std::string& bucket, const std::vector<Delivery>& deliveries, Manner manner)
      : bucket_(bucket), deliveries_(deliveries), manner_(manner) {}

  // Fills `keys` and `questions`, for the deliveries that have not expired.
  Status prepare(Nanos kept_from);
  void hear(std::uint32_t item, ReadResult answer);
  // Decides each reading's fate, and adds what is to be written to `changes`.
  Status settle(Generation of_new_days, ChangeList& changes);

  std::vector<Key> keys;
  std::vector<std::string> questions;
  WriteReport report;
  std::vector<WrittenDay> written;
  std::vector<DayFence> fences;  // Of the days that it removes something from.

 private:
  // A delivery that is to be written.
  struct Item {
    std::uint32_t delivery = 0;
    TimeSpan span;
    std::uint32_t count = 0;
    Mark mark;
    std::optional<TimeSpan> erases;
    Generation fence = 0;
    std::optional<std::string> trimmed;  // Its chunk, if some readings are left out.
    Nanos other_unit_until = all_time.from;
    bool day_exists = false;
    bool overlaps = false;         // Some replica holds readings or erases in its span.
    std::size_t contradicted = 0;  // The most of its readings that any replica has others for.
    bool replaces = false;         // It is to remove stored readings that contradict it.
    bool completes = false;        // It is to remove provisional ones, of which it has the longer forms.
    bool displaces = false;        // It does either, or erases the span that they are in.
    bool contested = false;        // Its span overlaps another's of the same day.
  };

  bool replaces_values() const;
  std::string_view chunk_of(const Item& item) const;
  Status count_unit(const Delivery& delivery, const Key& day);
  void mark_contested();
  Status note_answer(Item& item, const std::string& answer);
  bool may_be_cut_from(const Holder& holder, const Item& item, std::uint32_t reading) const;
  bool completes(const Holder& holder, std::uint32_t reading) const;
  Status learn_generations(Generation of_new_days);
  Result<Fates> weigh_answers(std::uint32_t index);
  Status weigh_earlier_deliveries(std::uint32_t index, Fates& fates);
  Status leave_out(Item& item, const Fates& fates);
  MarkColumn marks_of(const Item& item, const Fates& fates) const;
  DayFacts facts_of(const Item& item, DayFacts removals) const;
  Result<std::string> make_copy(Item& item, Fates fates);
  WrittenDay written_day(std::uint32_t index) const;

  const std::string& bucket_;
  const std::vector<Delivery>& deliveries_;
  Manner manner_;
  std::vector<Item> items_;
  std::unordered_map<std::uint64_t, std::set<std::string_view>> units_;  // By the point of their day.
  std::unordered_map<std::uint32_t, std::vector<std::string>> answers_;
  std::unordered_map<std::string, std::unordered_map<Nanos, Holder>> taken_;  // By the contested deliveries so far.
  Readings scratch_;
};

}  // namespace dendro
