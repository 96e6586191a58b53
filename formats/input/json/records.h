#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/input/json/dialects.h"
#include "formats/input/json/unnester.h"

namespace dendro {

// True if a text that begins with `head` is JSON, but not JSON Lines.
bool is_json_document(std::string_view head);
bool is_json_lines(std::string_view head);
// Of JSON Lines: true if some hold objects or arrays, or are SenML.
bool has_nested_lines(std::string_view head);

// Turns a stream of JSON documents into JSON Lines, which are flat unless they are a table's records. An array of
// records and the answer to a raw query may be of any size, and any other document is held whole. It only finds where
// values end, and leaves what is inside them to the parser of the lines. A record keeps the number of the line on which
// it begins, unless an earlier record has taken that.
class JsonRecords {
 public:
  enum class Source : std::uint8_t { documents, lines, xml };
  enum class Supply : std::uint8_t { flowing, paused, ended };

  // `options` must outlast it.
  JsonRecords(const ReadOptions& options, Source source)
      : options_(options), source_(source), unnester_(options, source == Source::xml) {}

  void feed(std::string_view text);
  // Appends lines to `out`, until it has `enough` bytes or more must be fed.
  Status take(std::string& out, std::size_t enough, Supply supply);
  // What the user should know of the records so far.
  std::vector<std::string> notices() const;
  std::size_t held_bytes() const { return text_.size() + fed_.size(); }
  Source source() const { return source_; }

 private:
  // What the next value lies in.
  enum class Place : std::uint8_t { top, records, answer, series, entry, rows };

  // These are false if the next value does not end in what may be held.
  Result<bool> step(std::string& out, Supply supply);
  Result<bool> step_over_record(std::string& out, Supply supply);
  Status begin_record(std::string_view record, std::string& out);
  Status emit_unnested(std::string& out);
  Result<bool> step_in_entry(std::string_view rest);
  void survey_entry(std::string_view rest);
  // False for a member that says nothing about the rows.
  bool note_member(std::string_view key, std::string_view value);
  void emit_row(std::string_view row, std::string& out);
  void emit(std::string_view record, std::string& out);
  bool advance(std::size_t size, Place place);
  Error malformed(std::string_view what) const;

  const ReadOptions& options_;
  Source source_;
  std::string text_;
  std::string fed_;            // While the unnester points into text_.
  std::size_t looked_at_ = 0;  // How much of a long document has proved not to hold its end.
  std::size_t next_ = 0;
  Place place_ = Place::top;
  std::uint64_t line_ = 1;  // Of next_.
  std::uint64_t lines_out_ = 0;
  bool renumbered_ = false;

  Unnester unnester_;
  std::size_t unnested_end_ = 0;  // Of the record that it has, in text_.
  std::string uplink_;
  std::optional<SenmlPack> senml_;
  bool begins_array_ = false;
  std::uint64_t without_numbers_ = 0;

  // Of a series in an answer.
  std::string members_;  // Its serial, channel and unit, as text to begin each record with.
  std::vector<std::string> columns_;
  std::string record_;
  bool surveyed_ = false;
  bool rows_seen_ = false;
};

}  // namespace dendro
