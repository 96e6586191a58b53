#include "formats/input/archive/workbook.h"

#include <map>

#include "base/text.h"
#include "formats/input/bytes/xml.h"
#include "formats/input/read_options.h"

namespace dendro {
namespace {

using CellStyle = Workbook::Style;

// By the letters of a format, but for those in quotes or brackets and after a backslash.
CellStyle style_of_format(std::string_view format) {
  std::string letters;
  for (std::size_t at = 0; at < format.size(); ++at) {
    const char letter = format[at];
    if (letter == '"' || letter == '[') at = std::min(format.find(letter == '"' ? '"' : ']', at + 1), format.size());
    at += letter == '\\' || letter == '_' || letter == '*' ? 1 : 0;
    letters += letter;
  }
  letters = lower_case(letters);
  const bool has_date = letters.find_first_of("yd") != std::string::npos;
  const bool has_time = letters.find_first_of("hs") != std::string::npos;
  if (has_date) return has_time ? CellStyle::date_and_time : CellStyle::date;
  return has_time ? CellStyle::time_of_day : CellStyle::number;
}

// Of the formats that ECMA-376 numbers.
CellStyle style_of_number(std::uint64_t id) {
  if (id == 22) return CellStyle::date_and_time;
  if ((id >= 18 && id <= 21) || (id >= 32 && id <= 35) || (id >= 45 && id <= 47)) return CellStyle::time_of_day;
  return (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? CellStyle::date
                                                                                    : CellStyle::number;
}

// One handler serves all the parts, as their elements have different names.
class WorkbookParts final : public XmlParser::Handler {
 public:
  WorkbookParts(Workbook& workbook, std::size_t text_limit) : workbook_(workbook), text_limit_(text_limit) {}

  Status read() {
    TRY(parse("xl/_rels/workbook.xml.rels"));
    TRY(parse("xl/workbook.xml"));
    for (const std::string& file : {styles_file_, texts_file_}) {
      if (!file.empty()) TRY(parse(file));
    }
    return ok;
  }

 private:
  Status parse(const std::string& file) {
    TRY_ASSIGN(const ByteSource source, workbook_.zip.read(file));
    XmlParser parser(*this, false);
    std::vector<char> buffer(64 * limits::kib);
    for (std::size_t count = 1; count > 0;) {
      TRY_ASSIGN(count, source(buffer));
      TRY(parser.feed({buffer.data(), count}));
    }
    return ok;
  }

  void note_relation(XmlParser::Attributes attributes) {
    const std::string_view target = attributes.find("Target").substr(0, limits::kib);
    const std::string file = target.starts_with('/') ? std::string(target.substr(1)) : "xl/" + std::string(target);
    const std::string_view type = attributes.find("Type");
    if (type.ends_with("/worksheet")) sheet_files_[std::string(attributes.find("Id").substr(0, limits::kib))] = file;
    if (type.ends_with("/styles")) styles_file_ = file;
    if (type.ends_with("/sharedStrings")) texts_file_ = file;
  }

  Status open(std::string_view name, XmlParser::Attributes attributes) override {
    if (name == "t" || name == "si") return ok;
    const auto format = parse_unsigned(attributes.find("numFmtId")).value_or(0);
    if (name == "rPh") in_phonetics_ = true;
    if (name == "cellXfs") in_cell_styles_ = true;
    if (name == "Relationship") note_relation(attributes);
    if (name == "numFmt") formats_.try_emplace(format, style_of_format(attributes.find("formatCode")));
    if (name == "xf" && in_cell_styles_)
      workbook_.styles.push_back(formats_.contains(format) ? formats_[format] : style_of_number(format));
    if (name == "workbookPr" && (attributes.find("date1904") == "1" || attributes.find("date1904") == "true"))
      workbook_.epoch = spreadsheet_1900 + 1462 * nanos_per_day;
    if (const auto file = name == "sheet" ? sheet_files_.extract(std::string(attributes.find("id")))
                                          : decltype(sheet_files_)::node_type())
      workbook_.sheets.push_back({std::string(attributes.find("name").substr(0, limits::kib)), file.mapped()});
    constexpr std::size_t styles_max = 65'536;
    if (sheet_files_.size() > limits::archive_members ||
        std::max(formats_.size(), workbook_.styles.size()) > styles_max)
      return error(Errc::too_large, "the workbook has more than {} sheets or {} styles", limits::archive_members,
                   styles_max);
    return ok;
  }

  Status close(std::string_view name, std::string_view text) override {
    if (name == "rPh") in_phonetics_ = false;
    if (name == "cellXfs") in_cell_styles_ = false;
    if (name == "t" && !in_phonetics_) workbook_.texts += text;
    if (name == "si") workbook_.text_ends.push_back(static_cast<std::uint32_t>(workbook_.texts.size()));
    if (workbook_.texts.size() + std::span(workbook_.text_ends).size_bytes() <= text_limit_) return ok;
    return error(Errc::too_large, "the texts of the workbook take more than the limit of {} bytes", text_limit_);
  }

  Workbook& workbook_;
  std::size_t text_limit_;
  std::map<std::string, std::string> sheet_files_;  // By the id of their relation.
  std::string styles_file_;
  std::string texts_file_;
  std::map<std::uint64_t, CellStyle> formats_;
  bool in_cell_styles_ = false;
  bool in_phonetics_ = false;
};

}  // namespace

Result<std::shared_ptr<const Workbook>> Workbook::open(const Zip& zip, std::size_t text_limit) {
  auto workbook = std::make_shared<Workbook>(Workbook{.zip = zip, .epoch = spreadsheet_1900});
  TRY(WorkbookParts(*workbook, text_limit).read());
  return std::shared_ptr<const Workbook>(std::move(workbook));
}

std::optional<std::string_view> Workbook::text(std::size_t index) const {
  if (index >= text_ends.size()) return std::nullopt;
  const std::size_t begin = index == 0 ? 0 : text_ends[index - 1];
  return std::string_view(texts).substr(begin, text_ends[index] - begin);
}

}  // namespace dendro
