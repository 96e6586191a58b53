#include "formats/input/table/preamble.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/table/units.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

// "Key: value", "Key = value", a key and cells, or a key with its value on the next line. Else only a key.
struct Statement {
  std::string key;
  std::vector<std::string> values;
};

std::vector<std::string> filled_cells(std::string_view line, char separator) {
  const std::string ended = std::string(line) + '\n';
  CellReader reader(ended, separator == ' ' ? '\t' : separator);
  std::vector<std::string> cells;
  for (reader.begin_row(); !reader.row_ended();) {
    if (const std::string_view cell = reader.take(); !cell.empty()) cells.emplace_back(cell);
  }
  return cells;
}

std::vector<Statement> statements_in(std::string_view text, char separator) {
  std::vector<Statement> statements;
  bool awaits_value = false;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    std::vector<std::string> cells = filled_cells(line, separator);
    const std::size_t mark = cells.empty() ? std::string_view::npos : cells[0].find_first_of(":=");
    if (std::exchange(awaits_value, false) && cells.size() == 1 &&
        (mark == std::string_view::npos || Zone::named(cells[0]))) {
      statements.back().values = std::move(cells);
    } else if (!cells.empty()) {
      Statement statement{std::string(trimmed(std::string_view(cells[0]).substr(0, mark)))};
      cells[0] =
          mark == std::string_view::npos ? "" : std::string(trimmed(std::string_view(cells[0]).substr(mark + 1)));
      if (cells[0].empty()) cells.erase(cells.begin());
      awaits_value = mark != std::string_view::npos && cells.empty();
      statement.values = std::move(cells);
      statements.push_back(std::move(statement));
    }
  }
  return statements;
}

bool is_plain_serial(std::string_view text) {
  const auto is_alphanumeric = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  const auto allowed = [&](char letter) {
    return is_alphanumeric(letter) || std::string_view("-_.:/").find(letter) != std::string_view::npos;
  };
  return !text.empty() && text.size() <= 64 && is_alphanumeric(text.front()) && std::ranges::all_of(text, allowed) &&
         std::ranges::any_of(text, is_digit);
}

// A serial that is stated, but not plainly, is in the set as empty text.
std::set<std::string> stated_serials(const std::vector<Statement>& statements) {
  std::set<std::string> serials;
  for (const auto& [key, values] : statements) {
    if (named_one_of(key, {"serial", "serialnumber", "serialno", "serialnr", "serialnum", "sn", "seriennummer",
                           "devicesn", "deviceserial", "deviceserialnumber", "loggersn", "loggerserial",
                           "loggerserialnumber", "loggerid", "instrumentserialnumber", "instrumentsn"})) {
      serials.insert(values.size() == 1 && is_plain_serial(values[0]) ? values[0] : "");
    } else if (key == "TOA5" && values.size() >= 6) {  // Station, model, serial, system, program, signature, table.
      serials.insert(values.size() == 7 && is_plain_serial(values[2]) ? values[2] : "");
    }
  }
  return serials;
}

// The first "S/N: 10173910" in each name.
std::set<std::string> serials_in_names(const std::vector<std::string>& names) {
  std::set<std::string> serials;
  for (const std::string& name : names) {
    const std::size_t at = name.find("S/N");
    const std::size_t first =
        at == std::string_view::npos ? std::string_view::npos : name.find_first_not_of(":# ", at + 3);
    if (first == std::string_view::npos) continue;
    const std::string serial = name.substr(first, name.find_first_of(",;) ", first) - first);
    serials.insert(is_plain_serial(serial) ? serial : "");
  }
  return serials;
}

// An abbreviation such as "CET", or a name from Windows, does not say whether the clock follows summer time.
std::optional<Zone> stated_zone(const std::vector<Statement>& statements) {
  std::optional<Zone> stated;
  for (const auto& [key, values] : statements) {
    if (values.size() != 1) continue;
    std::string text = values[0];
    std::erase(text, ' ');
    const bool is_offset = named_one_of(key, {"utcoffset", "gmtoffset", "offsetfromutc", "timezoneoffset"});
    const bool is_zone = is_offset || named_one_of(key, {"timezone", "tz", "zeitzone", "loggertimezone"});
    if (is_offset && !text.empty() && is_digit(text[0])) text.insert(0, "+");
    const bool says_utc = text.starts_with("UTC") || text.starts_with("GMT");
    if (!is_zone && !(says_utc && text.size() > 3)) continue;
    const auto zone =
        says_utc || text.find_first_of("/+-") != std::string_view::npos ? Zone::named(text) : std::nullopt;
    if (!zone && !is_zone) continue;
    if (!zone || (stated && stated->rules_name() != zone->rules_name())) return std::nullopt;
    stated = zone;
  }
  return stated;
}

std::optional<StatedStart> start_in(std::string_view text) {
  text = trimmed(text.substr(0, text.find_first_of("[(")));
  std::set<Nanos> times;
  bool is_local = true;
  for (const DateOrder order : {DateOrder::dmy, DateOrder::mdy}) {
    const auto written = whole_date(text, order);
    if (!written) continue;
    const Clock& clock = written->clock;
    times.insert(written->day * nanos_per_day + clock.since_midnight - clock.offset.value_or(0) * nanos_per_second);
    is_local = !clock.offset;
  }
  if (times.empty()) return std::nullopt;
  StatedStart start{std::string(text), *times.begin()};
  if (times.size() == 1 && text.find(':') != std::string_view::npos) start.time = {start.earliest, is_local};
  return start;
}

// Above relative times named X_Value, the last date and time are those of the first row. Elsewhere they may be the
// export's.
std::optional<StatedStart> stated_start(const std::vector<Statement>& statements, const FoundTable& table) {
  const bool dates_first_row = !table.names.empty() && table.names[table.time_column] == "X_Value";
  std::string date;
  std::string clock;
  for (const auto& [key, values] : statements) {
    const std::vector<std::string> words = words_of(key);
    const auto is_start = [](const std::string& word) { return named_one_of(word, {"start", "started", "starttime"}); };
    const auto is_plain = [&](const std::string& word) {
      return is_start(word) ||
             named_one_of(word, {"time", "date", "utc", "log", "logging", "of", "at", "recording", "data"});
    };
    const bool is_date_or_time = dates_first_row && named_one_of(key, {"date", "time"});
    if (!is_date_or_time && !(std::ranges::any_of(words, is_start) && std::ranges::all_of(words, is_plain))) continue;
    for (const std::string& value : values) {
      // Digits past the nanosecond are noise.
      const std::size_t mark = value.find(':') == std::string::npos ? std::string::npos : value.find_first_of(".,");
      const std::string cut = mark < 9 ? value.substr(0, mark + 10) : value;
      if (whole_clock(cut)) clock = cut;
      if (start_in(value)) date = value;
    }
  }
  return start_in(clock.empty() || date.find(':') != std::string::npos ? date : date + ' ' + clock);
}

// The 1 of "[Channel 1]" or "Channel 1 settings". Zero for any other key.
std::size_t channel_number(std::string_view key) {
  const std::string lower = lower_case(key.substr(std::min(key.find_first_not_of("[# "), key.size())));
  if (!lower.starts_with("channel")) return 0;
  const std::string_view rest = trimmed(std::string_view(lower).substr(7));
  std::uint64_t number = 0;
  return take_digits(rest.begin(), rest.end(), number) - rest.begin() <= 4 ? number : 0;
}

void read_channels(const std::vector<Statement>& statements, const FoundTable& table, PreambleFacts& facts) {
  const std::set<std::string_view> names(table.names.begin(), table.names.end());
  std::string subject;     // The column that the last lines spoke of,
  std::size_t number = 0;  // and the numbered channel.
  for (const auto& [key, values] : statements) {
    const std::string value = values.size() == 1 ? values[0] : "";
    if (names.contains(key) || (!value.empty() && names.contains(value))) subject = names.contains(key) ? key : value;
    if (const std::vector<std::string> words = words_of(key);
        words.size() == 2 && words[0] == "name" && !values.empty()) {
      if (const auto column = parse_unsigned(words[1]))
        facts.column_names[*column] = values[0].substr(0, values[0].find(':'));
    }
    if (const std::size_t heading = channel_number(key); heading > 0 || key.starts_with('[')) {
      number = heading;
      if (heading > 0 && !value.empty()) facts.channels[number].name = value;
    } else if (named_one_of(key, {"unit", "units", "einheit"})) {
      if (!subject.empty()) facts.units[std::exchange(subject, {})] = bare_unit(value);
      if (number > 0) facts.channels[number].unit = bare_unit(value);
    } else if (number > 0 && named_one_of(key, {"identification", "name", "parameter", "label"})) {
      facts.channels[number].name = value;
    } else if (number > 0 && named_one_of(key, {"range"}) && facts.channels[number].unit.empty()) {
      facts.channels[number].unit = unit_in_cell(value.substr(value.rfind(' ') + 1));
    }
  }
}

}  // namespace

PreambleFacts read_preamble(const FoundTable& table) {
  const std::vector<Statement> statements = statements_in(table.preamble, table.separator);
  PreambleFacts facts{.zone = stated_zone(statements), .start = stated_start(statements, table)};
  std::set<std::string> serials = stated_serials(statements);
  if (serials.empty()) serials = serials_in_names(table.names);
  facts.mentions_serial = !serials.empty();
  if (serials.size() == 1) facts.serial = *serials.begin();
  read_channels(statements, table, facts);
  return facts;
}

}  // namespace dendro
