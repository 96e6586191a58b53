#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace dendro {

class JsonWriter;
struct OperationOutcome;
class Preview;

struct Problem {
  std::string file;        // Empty for a request's body.
  std::uint64_t line = 0;  // Zero if the input was not text.
  std::string message;
};

// The problems of one input that have the same cause.
struct ProblemKind {
  std::uint64_t cause = 0;
  std::uint64_t count = 0;
  std::vector<std::uint64_t> lines;  // The first limits::lines_of_a_kind.
  std::string message;               // Of the first.
  std::string file;

  // "line 3: ...; likewise line 5, line 9 and 97 more".
  std::string text() const;
};

// What an input leaves open, and the setting that answers it.
struct OpenQuestion {
  std::string parameter;
  std::string value;  // In capitals if only the user can know it.
  std::string reason;
};

// From `line` on, the rows of a table lie under another header.
struct TableSection {
  std::uint64_t line = 0;
  std::string lead;  // That header, with the text around it.
};

// Line numbers, in about a bit each.
class LineSet {
 public:
  bool empty() const { return pages_.empty(); }
  void insert(std::uint64_t line) { pages_[line / page_lines].set(line % page_lines); }
  bool contains(std::uint64_t line) const;
  // Adds each line of `other`, plus `offset`.
  void add(const LineSet& other, std::uint64_t offset);

 private:
  static constexpr std::size_t page_lines = 1024;
  std::map<std::uint64_t, std::bitset<page_lines>> pages_;
};

// What became of some input. `rejected` counts rows, and the others count readings.
struct IngestReport {
  std::uint64_t stored = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t conflicts = 0;
  std::uint64_t missing = 0;
  std::uint64_t rejected = 0;
  std::uint64_t replaced = 0;     // Of those stored, the ones that took the place of another value.
  std::uint64_t skipped = 0;      // Left out as the user asked.
  std::uint64_t corrected = 0;    // Left out, as they have been replaced on purpose.
  LineSet faulty_lines;           // All that were rejected or had a conflict.
  std::vector<Problem> problems;  // The first limits::listed_problems, by line.
  std::vector<std::string> notices;
  std::vector<ProblemKind> kinds;  // Likewise.
  std::vector<OpenQuestion> open;  // If that is why nothing was read.
  std::vector<TableSection> sections;

  // Whether a problem on this line would be listed. Saves wording those that would not.
  bool has_room_for(std::uint64_t line) const;
  void list(std::uint64_t line, std::string message);
  // Notes a problem, and calls `explain` for its wording only if that is needed. Those that one place in the code
  // notes with one `detail` are of one kind.
  template <class Explain>
  void fault(std::uint64_t line, Explain explain, std::uint64_t detail = 0) {
    static const std::uint64_t place = typeid(Explain).hash_code();
    faulty_lines.insert(line);
    if (has_room_for(line)) list(line, explain());
    if (std::string* const message = count_in_kind(place + detail, line)) *message = explain();
  }
  template <class Explain>
  void reject(std::uint64_t line, Explain explain, std::uint64_t detail = 0) {
    ++rejected;
    fault(line, explain, detail);
  }
  // Messages that differ only in their numbers and in what they quote are of one kind.
  void reject_with(std::uint64_t line, const std::string& message);
  // Each once, and no more than limits::listed_problems.
  void notice(std::string text);
  // Adds a report on another part of the same input, whose lines count from `first_line` instead of from zero.
  void add(IngestReport part, std::uint64_t first_line = 0);
  // Adds the report on a whole further file.
  void add_file(std::string_view file, IngestReport part);

  // With "error" if the input was given up on. A dry run gives a preview of each input.
  std::string json(const OperationOutcome& operation, std::string_view failure = {},
                   const std::vector<Preview>* dry_run = nullptr) const;
  // The members "problems" and "notices", and perhaps "kinds", "open" and "error".
  void write_remarks(JsonWriter& json, std::string_view failure) const;
  // Returns the kind's message if this is its first line, which is then to be worded.
  std::string* count_in_kind(std::uint64_t cause, std::uint64_t line);
};

}  // namespace dendro
