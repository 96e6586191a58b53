#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dendro {

// True if a text that begins with `head` is JSON, but not JSON Lines.
bool is_json_document(std::string_view head);
bool is_json_lines(std::string_view head);

// Turns a stream of JSON documents of any size into JSON Lines: each is a record, an array of records, or the answer to
// a raw query. It only finds where values end, and leaves what is inside them to the parser of the lines. A record
// keeps the number of the line on which it begins, unless an earlier record has taken that.
class JsonRecords {
 public:
  void feed(std::string_view text);
  // Appends lines to `out`, until it has `enough` bytes or more must be fed.
  Status take(std::string& out, std::size_t enough, bool all_fed);
  bool renumbered() const { return renumbered_; }

 private:
  // What the next value lies in.
  enum class Place : std::uint8_t { top, records, answer, series, entry, rows };

  // These two are false if the next value does not end within limits::row_bytes.
  Result<bool> step(std::string& out);
  Result<bool> step_in_entry(std::string_view rest);
  void survey_entry(std::string_view rest);
  // False for a member that says nothing about the rows.
  bool note_member(std::string_view key, std::string_view value);
  void emit_row(std::string_view row, std::string& out);
  void emit(std::string_view record, std::string& out);
  bool advance(std::size_t size, Place place);
  Error malformed(std::string_view what) const;

  std::string text_;
  std::size_t next_ = 0;
  Place place_ = Place::top;
  std::uint64_t line_ = 1;  // Of next_.
  std::uint64_t lines_out_ = 0;
  bool renumbered_ = false;

  // Of a series in an answer.
  std::string members_;  // Its serial, channel and unit, as text to begin each record with.
  std::vector<std::string> columns_;
  std::string record_;
  bool surveyed_ = false;
  bool rows_seen_ = false;
};

}  // namespace dendro
