// What a coordinator asks before it writes to a series-day: what does the day hold at the instants of this chunk?
#pragma once

#include <string>
#include <vector>

#include "storage/sensor/day.h"

namespace dendro {

struct OverlapQuestion {
  TimeSpan span;
  std::string_view chunk;
  std::string_view unit;
  DENDRO_FIELDS(span, chunk, since<2>(unit))
};

// No bytes stand for the default: nothing, and generation 0.
struct Overlap {
  // Readings [begin, end) of the chunk are stored as they are.
  struct Same {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    Mark mark;
    DENDRO_FIELDS(begin, end, mark)
  };
  // Another reading is stored at the instant of the chunk's reading `index`.
  struct Other {
    std::uint32_t index = 0;
    double value = 0;
    std::uint32_t flags = 0;
    Mark mark;
    DENDRO_FIELDS(index, value, flags, mark)
  };
  Generation generation = 0;
  std::vector<Erase> erases;  // Another replica may still hold what these remove.
  std::vector<Same> same;
  std::vector<Other> others;
  std::vector<Withdrawal> withdrawals;  // As for the erases.
  std::vector<Superseded> superseded;
  // Just after the last stored reading in the span whose unit is not the question's.
  std::optional<Nanos> other_unit_until;
  DENDRO_FIELDS(generation, erases, same, others, since<2>(withdrawals), since<2>(superseded),
                since<2>(other_unit_until))
};

Result<std::string> find_overlap(const Day& day, const OverlapQuestion& question, Parts& parts);
// The answer for a day with these facts that holds no reading in `span`.
std::string no_overlap(const DayFacts& facts, TimeSpan span);

}  // namespace dendro
