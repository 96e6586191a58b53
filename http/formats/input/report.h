#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dendro {

struct Problem {
  std::string file;        // Empty for a request's body.
  std::uint64_t line = 0;  // Zero if the input was not text.
  std::string message;
};

// What became of some input. `rejected` counts rows, and the others count readings.
struct IngestReport {
  std::uint64_t stored = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t conflicts = 0;
  std::uint64_t missing = 0;
  std::uint64_t rejected = 0;
  std::vector<Problem> problems;  // The first limits::listed_problems, by line.
  std::vector<std::string> notices;

  // Whether a problem on this line would be listed. Saves wording those that would not.
  bool has_room_for(std::uint64_t line) const;
  void list(std::uint64_t line, std::string message);
  // Adds a report on another part of the same input, whose lines count from `first_line` instead of from zero.
  void add(IngestReport part, std::uint64_t first_line = 0);
  // Adds the report on a whole further file.
  void add_file(std::string_view file, IngestReport part);

  // With "error" if the input was given up on.
  std::string json(std::string_view failure = {}) const;
};

}  // namespace dendro
