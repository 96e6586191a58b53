// An .xlsx workbook: what its sheets refer to.
#pragma once

#include "formats/input/archive/zip.h"
#include "storage/sensor/readings.h"

namespace dendro {

struct Workbook {
  struct Sheet {
    std::string name;
    std::string file;
  };
  // What a number stands for, by its cell's style.
  enum class Style : std::uint8_t { number, date, time_of_day, date_and_time };

  // `text_limit` bounds the memory of its texts.
  static Result<std::shared_ptr<const Workbook>> open(const Zip& zip, std::size_t text_limit);
  static bool is_in(const Zip& zip) { return zip.has("xl/workbook.xml"); }

  // Empty if there is no such.
  std::optional<std::string_view> text(std::size_t index) const;

  Zip zip;
  std::vector<Sheet> sheets;
  Nanos epoch = 0;  // The local time of day 0.
  std::vector<Style> styles;
  std::string texts;  // Those that cells share, one after another.
  std::vector<std::uint32_t> text_ends;
};

// A sheet as comma-separated text, with a line for each of its rows.
Result<ByteSource> read_sheet(std::shared_ptr<const Workbook> workbook, const Workbook::Sheet& sheet);

}  // namespace dendro
