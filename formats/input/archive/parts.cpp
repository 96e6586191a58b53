#include "formats/input/archive/parts.h"

#include <algorithm>

#include "base/text.h"
#include "formats/input/archive/workbook.h"
#include "formats/input/table/headings.h"
#include "formats/input/table/split.h"
#include "storage/sensor/name_pattern.h"

namespace dendro {
namespace {

// What the first rows of a sheet hold.
enum class Fill : std::uint8_t { nothing, text, numbers, readings };

Result<Fill> fill_of(const InputPart& part, const ReadOptions& options) {
  TRY_ASSIGN(const ByteSource source, part.open());
  std::string head(64 * limits::kib, '\0');
  TRY_ASSIGN(const std::size_t size, source(head));
  head.resize(head.substr(0, size).rfind('\n') + 1);
  const Split split = best_split(head, 1, part.adapt(options));
  if (split.lines.empty()) return size > head.size() ? Fill::text : Fill::nothing;
  if (split.data_rows * 2 > split.lines.size() || split.data_rows > 2 ||
      (split.data_rows > 0 && split.lines.back().is_data()))
    return Fill::readings;
  const auto header = find_named_time(split);
  const bool has_other_times = header && header->first != &split.lines.back() && header->first[1].numbers > 0 &&
                               begins_as_time(header->first[1].cell(header->second));
  return has_other_times || std::ranges::count_if(split.lines, &SplitLine::is_numbers) > 2 ? Fill::numbers : Fill::text;
}

std::string sheet_names(const std::vector<InputPart>& sheets) {
  std::string names;
  for (const InputPart& each : sheets)
    names += names.size() < limits::kib ? (names.empty() ? "" : ", ") + in_quotes(each.sheet) : "";
  return names;
}

Result<std::vector<InputPart>> sheets_as_told(const std::vector<InputPart>& sheets, const ReadOptions& options) {
  std::vector<bool> is_chosen(sheets.size());
  for (const std::string& wanted : options.sheets) {
    const bool is_name =
        std::ranges::any_of(sheets, [&](const InputPart& each) { return matches_any({wanted}, each.sheet); });
    const auto number = parse_unsigned(wanted);
    if (!is_name && !(number >= 1U && number <= sheets.size())) {
      return error(Errc::invalid, "{} names {}, and the sheets are {}", options.spelt("sheet"), in_quotes(wanted),
                   sheet_names(sheets));
    }
    for (std::size_t i = 0; i < sheets.size(); ++i)
      is_chosen[i] = is_chosen[i] || (is_name ? matches_any({wanted}, sheets[i].sheet) : number == i + 1);
  }
  std::vector<InputPart> chosen;
  for (std::size_t i = 0; i < sheets.size(); ++i) {
    if (!is_chosen[i]) continue;
    TRY_ASSIGN(const Fill fill, fill_of(sheets[i], options));
    if (fill != Fill::nothing || sheets.size() == 1) chosen.push_back(sheets[i]);
  }
  if (chosen.empty()) return error(Errc::invalid, "the sheets that {} names are empty", options.spelt("sheet"));
  return chosen;
}

// Sheets of text alone, such as a logger's settings, are harmless to leave out beside one of readings.
Result<std::vector<InputPart>> choose_sheets(std::vector<InputPart> sheets, const ReadOptions& options,
                                             std::vector<OpenQuestion>& open) {
  if (!options.sheets.empty()) return sheets_as_told(sheets, options);
  std::vector<InputPart> filled;
  std::vector<InputPart> with_numbers;
  for (InputPart& sheet : sheets) {
    TRY_ASSIGN(const Fill fill, sheets.size() == 1 ? Fill::text : fill_of(sheet, options));
    if (fill >= Fill::numbers && !options.records) with_numbers.push_back(sheet);
    if (fill != Fill::nothing) filled.push_back(std::move(sheet));
  }
  if (!with_numbers.empty()) filled = std::move(with_numbers);
  if (filled.size() == 1) return filled;
  if (filled.empty()) return error(Errc::invalid, "the workbook is empty");
  open.push_back(
      {"sheet", "NAME",
       fmt::format("the workbook has the sheets {}: name one with {}{}", sheet_names(filled), options.spelt("sheet"),
                   options.records ? "" : ", or all with * if they continue the same series")});
  return Error{Errc::invalid, open.back().reason};
}

Result<std::vector<InputPart>> sheets_of(const Zip& zip, const std::string& file, const ReadOptions& options,
                                         std::vector<OpenQuestion>& open) {
  TRY_ASSIGN(const auto workbook, Workbook::open(zip, options.whole_input_limit() / 4));
  std::vector<InputPart> sheets;
  for (const Workbook::Sheet& sheet : workbook->sheets)
    sheets.push_back({file, sheet.name, [workbook, &sheet] { return read_sheet(workbook, sheet); }, workbook->epoch});
  return choose_sheets(std::move(sheets), options, open);
}

// It is unpacked again for each sheet that is read, so that only one is in memory at a time.
Result<std::vector<InputPart>> sheets_inside(const Zip& zip, const std::string& file, const ReadOptions& options,
                                             std::vector<OpenQuestion>& open) {
  const auto unpack = [zip, file, options](std::vector<OpenQuestion>& questions) -> Result<std::vector<InputPart>> {
    TRY_ASSIGN(const ByteSource source, zip.read(file));
    TRY_ASSIGN(std::string whole, read_whole(source, options.whole_input_limit() / 4, "a workbook in an archive"));
    const auto bytes = std::make_shared<const std::string>(std::move(whole));
    TRY_ASSIGN(const Zip inner, Zip::open(*bytes, bytes));
    return sheets_of(inner, file, options, questions);
  };
  auto sheets = unpack(open);
  if (!sheets)
    return std::vector<InputPart>{{file, {}, [failure = sheets.error()] { return Result<ByteSource>(failure); }}};
  for (std::size_t i = 0; i < sheets->size(); ++i) {
    (*sheets)[i].open = [unpack, i]() -> Result<ByteSource> {
      std::vector<OpenQuestion> none;
      TRY_ASSIGN(const std::vector<InputPart> again, unpack(none));
      return again.at(i).open();
    };
  }
  return sheets;
}

bool has_hidden_step(std::string_view path) {
  for (std::string_view step; !path.empty(); path.remove_prefix(std::min(step.size() + 1, path.size()))) {
    step = path.substr(0, path.find('/'));
    if (step != "." && step != ".." && is_hidden_name(step)) return true;
  }
  return false;
}

}  // namespace

ReadOptions InputPart::adapt(ReadOptions options) const {
  options.growing = false;
  if (!spreadsheet_epoch) return options;
  options.spreadsheet_epoch = spreadsheet_epoch;
  options.is_sheet = true;
  options.separator = ',';
  options.encoding.clear();
  return options;
}

Status check_one_part(const std::vector<InputPart>& parts) {
  if (parts.size() == 1) return ok;
  return error(Errc::invalid, "it holds {} files or sheets, and an import takes one", parts.size());
}

bool is_hidden_name(std::string_view name) {
  const auto ends_in = [&](std::string_view end) { return name.ends_with(end); };
  return name.starts_with('.') || name.starts_with("~$") || name == "__MACOSX" || name == "Thumbs.db" ||
         name == "desktop.ini" ||
         std::ranges::any_of(std::array{"~", ".tmp", ".part", ".partial", ".filepart", ".crdownload"}, ends_in);
}

Result<std::vector<InputPart>> parts_of_archive(std::string_view bytes, std::shared_ptr<const void> owner,
                                                const ReadOptions& options, std::vector<OpenQuestion>& open) {
  TRY_ASSIGN(const Zip zip, Zip::open(bytes, std::move(owner)));
  if (Workbook::is_in(zip)) return sheets_of(zip, {}, options, open);
  if (zip.has("xl/workbook.bin") || (zip.has("mimetype") && zip.has("content.xml")))
    return error(Errc::invalid, "the input is a workbook in the format .xlsb or OpenDocument: save it as .xlsx or CSV");
  if (zip.has("[Content_Types].xml"))
    return error(Errc::invalid, "the input is a document, and no workbook").because(Cause::no_readings);
  std::vector<InputPart> parts;
  for (const std::string& file : zip.names()) {
    if (has_hidden_step(file)) continue;
    if (const std::string lower = lower_case(file); lower.ends_with(".xlsx") || lower.ends_with(".xlsm")) {
      TRY_ASSIGN(const std::vector<InputPart> sheets, sheets_inside(zip, file, options, open));
      parts.insert(parts.end(), sheets.begin(), sheets.end());
    } else {
      parts.push_back({file, {}, [zip, file] { return zip.read(file); }});
    }
  }
  if (parts.empty()) return error(Errc::invalid, "the archive holds no file");
  return parts;
}

}  // namespace dendro
