#pragma once

#include <string>

#include "storage/record/record.h"

namespace dendro {

// What stays of the removals that a record has forgotten: the time of the latest, and a Bloom filter of their places.
// Its size is fixed, so the more it has taken, the more often it suspects an element that was never removed.
class RemovalTrace {
 public:
  RemovalTrace();

  void add(Forgotten removal);
  // Takes in what another has encoded.
  void merge(std::string_view encoded);
  std::string encode() const;

  // False if it is sure that no removal in that place had that time or a later one.
  static bool suspects(std::string_view encoded, Forgotten addition);

 private:
  std::int64_t latest_ = dawn_of_time;
  std::string bits_;
};

}  // namespace dendro
