// read_sheet().
#include <cmath>

#include "base/limits_input.h"
#include "base/limits_service.h"
#include "base/text.h"
#include "formats/input/archive/workbook.h"
#include "formats/input/bytes/xml.h"
#include "formats/text/time_text.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

constexpr std::uint64_t sheet_rows_max = 1'048'576;

// From one: 28 for "AB12". Zero if it names none.
std::size_t column_of_reference(std::string_view reference) {
  std::size_t column = 0;
  for (const char letter : reference.substr(0, 3)) {
    if (letter < 'A' || letter > 'Z') break;
    column = column * 26 + static_cast<std::size_t>(letter - 'A' + 1);
  }
  return column;
}

class SheetText final : public XmlParser::Handler {
 public:
  SheetText(std::shared_ptr<const Workbook> workbook, ByteSource source)
      : workbook_(std::move(workbook)), source_(std::move(source)) {}

  Result<std::size_t> read(std::span<char> buffer) {
    text_.erase(0, std::exchange(given_, 0));
    while (text_.size() < buffer.size() && !ended_) {
      TRY_ASSIGN(const std::size_t count, source_(xml_));
      ended_ = count == 0;
      xml_bytes_ += count;
      TRY(parser_.feed({xml_.data(), count}));
    }
    given_ = text_.copy(buffer.data(), buffer.size());
    text_bytes_ += given_;
    return given_;
  }

 private:
  Status open(std::string_view name, XmlParser::Attributes attributes) override {
    if (name == "c") {
      const std::size_t column = column_of_reference(attributes.find("r"));
      column_ = column == 0 ? column_ + 1 : column;
      type_ = attributes.find("t").substr(0, 1);
      if (attributes.find("t") == "str") type_ = "i";
      const std::uint64_t style = parse_unsigned(attributes.find("s")).value_or(0);
      style_ = style < workbook_->styles.size() ? workbook_->styles[style] : Workbook::Style::number;
      cell_.clear();
      has_formula_ = false;
    } else if (name == "row") {
      const std::uint64_t row = parse_unsigned(attributes.find("r")).value_or(row_ + 1);
      if (row <= row_ || row > sheet_rows_max)
        return error(Errc::invalid, "the sheet's row after {} is out of order", row_);
      text_.append(row - std::exchange(row_, row) - 1, '\n');
      column_ = 0;
      cells_ = 1;
    } else if (name == "f") {
      has_formula_ = true;
    }
    return ok;
  }

  Status close(std::string_view name, std::string_view text) override {
    if (name == "v" || name == "t") cell_ += text;
    if (name == "c") TRY(write_cell());
    if (name == "row" && cell_was_written_) {
      // Empty cells are absent, and a row that is shorter than the header would be taken for a damaged one.
      width_ = std::max(width_, cells_);
      text_.append(width_ - cells_, ',');
    }
    if (name == "row") text_ += '\n';
    if (name == "row") cell_was_written_ = false;
    // A shared text, or a far column, takes a few bytes to name.
    constexpr std::size_t growth_max = 8;
    if (text_bytes_ + text_.size() <= limits::inflated_free_bytes + growth_max * xml_bytes_ &&
        text_.size() <= limits::inflated_free_bytes && cell_.size() <= limits::row_bytes)
      return ok;
    return error(Errc::too_large, "the sheet stands for more than the limit of {} times its size", growth_max);
  }

  Status write_cell() {
    if (cell_.empty() && !(has_formula_ && type_ != "i")) return ok;
    if (column_ < cells_ || (column_ == cells_ && cell_was_written_) || column_ > limits::columns_max)
      return error(Errc::too_large, "row {} has its cells out of order, or more than {} columns", row_,
                   limits::columns_max);
    text_.append(column_ - std::exchange(cells_, column_), ',');
    cell_was_written_ = true;
    if (cell_.empty()) {
      text_ += "#NOT CALCULATED";
    } else if (type_ == "s") {
      const auto shared = workbook_->text(parse_unsigned(cell_).value_or(SIZE_MAX));
      if (!shared) return error(Errc::invalid, "row {} refers to a text that the workbook lacks", row_);
      write_text(*shared);
    } else if (type_ == "b") {
      text_ += cell_ == "0" ? "false" : "true";
    } else if (!(type_.empty() || type_ == "n") || !whole_value(cell_)) {
      write_text(cell_);
    } else if (style_ == Workbook::Style::number || !write_time()) {
      text_ += cell_;
    }
    return ok;
  }

  void write_text(std::string_view text) {
    if (text.find_first_of("\",\r\n") == std::string_view::npos &&
        !(text.find('.') != std::string_view::npos && whole_value(text))) {
      text_ += text;
      return;
    }
    text_ += '"';
    for (const char letter : text) text_.append(letter == '"' ? 2 : 1, letter == '\n' || letter == '\r' ? ' ' : letter);
    text_ += '"';
  }

  // A style only shows part of a number, so a date keeps the time of day that it hides.
  bool write_time() {
    constexpr double days_max = 100'000;
    constexpr Nanos nanos_per_milli = 1'000'000;
    const double days = whole_value(cell_).value_or(-1);
    if (days < 0 || days > days_max) return false;
    const Nanos length = std::llround(days * (static_cast<double>(nanos_per_day) / nanos_per_milli)) * nanos_per_milli;
    std::array<char, TimePrinter::room> room{};
    std::string_view time(room.data(), times_.print(room.data(), workbook_->epoch + length) - 1);
    constexpr std::size_t date_bytes = 10;
    if (length < nanos_per_day && style_ != Workbook::Style::date) time.remove_prefix(date_bytes + 1);
    if (length % nanos_per_day == 0 && style_ == Workbook::Style::date) time = time.substr(0, date_bytes);
    text_ += length == nanos_per_day && style_ == Workbook::Style::time_of_day ? "24:00:00" : time;
    return true;
  }

  std::shared_ptr<const Workbook> workbook_;
  ByteSource source_;
  XmlParser parser_{*this, false};
  std::vector<char> xml_ = std::vector<char>(64 * limits::kib);
  std::uint64_t xml_bytes_ = 0;
  bool ended_ = false;
  std::string text_;
  std::size_t given_ = 0;  // Of text_.
  std::uint64_t text_bytes_ = 0;
  TimePrinter times_;

  std::uint64_t row_ = 0;
  std::size_t width_ = 0;
  std::size_t cells_ = 1;  // That the row's text has.
  bool cell_was_written_ = false;

  // Of the cell being read.
  std::size_t column_ = 0;
  std::string type_;  // Its first letter, which is "i" for any text of its own.
  Workbook::Style style_ = Workbook::Style::number;
  std::string cell_;
  bool has_formula_ = false;
};

}  // namespace

Result<ByteSource> read_sheet(std::shared_ptr<const Workbook> workbook, const Workbook::Sheet& sheet) {
  TRY_ASSIGN(ByteSource source, workbook->zip.read(sheet.file));
  auto text = std::make_shared<SheetText>(std::move(workbook), std::move(source));
  return ByteSource([text = std::move(text)](std::span<char> buffer) { return text->read(buffer); });
}

}  // namespace dendro
