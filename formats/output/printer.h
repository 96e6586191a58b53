// Answers to sensor queries, as CSV, JSON or msgpack.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/output/query_options.h"
#include "storage/sensor/readings.h"

namespace dendro {

// Consecutive pieces of an answer, which can be printed apart from the rest, on any thread.
struct Passage {
  struct Part {
    QueryPiece piece;
    std::string lead;  // What precedes its first row.
  };
  std::vector<Part> parts;
  std::size_t rows = 0;
};

std::size_t rows_in(const QueryPiece& piece);
// From the time on.
std::vector<std::string_view> column_names(std::span<const Stat> stats);

// An answer is opening(), the text of each passage in turn, and closing(). A msgpack array states its length first, so
// there each passage is a document of its own.
class ReadingsPrinter {
 public:
  // Requires a format.
  explicit ReadingsPrinter(PrintOptions options) : options_(std::move(options)) {}

  std::string opening() const;
  // Groups the next pieces into passages of about limits::printed_readings rows. Some may be held back,
  // until a call without pieces.
  std::vector<Passage> divide(std::vector<QueryPiece> pieces);
  // Replaces `out`, reusing its memory. May run beside any other call.
  Status print(const Passage& passage, std::string& out) const;
  std::string closing() const;

 private:
  std::string lead_of(const QueryPiece& piece);

  const PrintOptions options_;
  std::optional<std::pair<SeriesName, std::string>> entry_;  // The series and unit of the open JSON entry.
  Passage open_;
};

struct LatestReading {
  const QueryPiece* piece = nullptr;
  Nanos time = 0;
  double value = 0;
  std::uint32_t flags = 0;
};

// A list of series, of their tags or of their latest readings is opening(), the text of each page in turn, and
// closing().
class ListPrinter {
 public:
  // Requires a format.
  explicit ListPrinter(PrintOptions options) : options_(std::move(options)) {}

  // A msgpack array states its length first, so there the opening is known only after the last page.
  bool opens_last() const { return options_.format == Format::msgpack; }
  // Requires that a page has been printed, if only an empty one.
  std::string opening() const;
  Result<std::string> print(std::span<const SeriesInfo> series);
  Result<std::string> print(std::span<const TagCount> tags);
  Result<std::string> print(std::span<const QueryPiece> pieces);
  std::string closing() const { return options_.format == Format::json ? "]\n" : ""; }

 private:
  // Returns the start of the page's text.
  std::string begin_page(std::size_t items, std::string_view csv_header);

  const PrintOptions options_;
  std::size_t items_ = 0;
  std::string_view csv_header_;
};

// What the keys of a day read as. See docs/sensors.md.
std::string encode_day_header(std::string_view company, const SeriesName& series, const DayHeader& header);
std::string day_header_json(std::string_view company, const SeriesName& series, const DayHeader& header);
// A part of one array, which begins with the first reading and ends with the last.
std::string readings_json(const Readings& readings, std::size_t begin, std::size_t end);

}  // namespace dendro
