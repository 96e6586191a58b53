#include "formats/input/table/side_columns.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/hash.h"
#include "base/text.h"
#include "formats/input/cell_shapes.h"

namespace dendro {
namespace {

bool has_word(std::string_view name, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(words_of(name),
                             [&](const std::string& word) { return std::ranges::count(keys, word) > 0; });
}

bool may_name_series(std::string_view name) {
  return may_name_channels(name) ||
         has_word(name, {"site", "station", "sensor",    "device", "logger", "location", "room",
                         "node", "host",    "probe",     "name",   "label",  "tag",      "tags",
                         "id",   "series",  "parameter", "parm",   "depth",  "unit",     "units"});
}

// By its name, it says something of each reading.
bool is_remark(std::string_view name) {
  if (has_word(name, {"status",  "comment",   "comments",   "note",     "notes",   "remark",   "remarks",
                      "quality", "qualifier", "qualifiers", "flag",     "flags",   "qc",       "qa",
                      "qf",      "error",     "alarm",      "warning",  "message", "approval", "grade",
                      "valid",   "firmware",  "bemerkung",  "kommentar"}))
    return true;
  return !may_name_series(name) &&
         has_word(name, {"cd", "code", "state", "event", "description", "condition", "conditions", "weather", "summary",
                         "icon", "dir", "direction", "trend", "mode", "version", "symbol"});
}

bool is_compass_point(std::string_view cell) {
  return cell.size() <= 3 && cell.find_first_not_of("NESW") == std::string_view::npos;
}

// How a column varies in the first rows.
struct Variation {
  std::size_t filled = 0;
  std::size_t times = 0;  // Dates, epochs and times of day.
  std::size_t compass = 0;
  std::size_t changes = 0;  // From one row of a series to its next.
  std::string first;
  std::string other;  // The first that differs within a series.
  std::unordered_set<std::uint64_t> values;
  std::unordered_map<std::uint64_t, std::uint64_t> last;  // By series.

  void add(std::uint64_t series, std::string_view cell) {
    constexpr std::size_t shapes_tried = 200;
    if (filled++ == 0) first = cell;
    times += filled > shapes_tried ? (times * 2 > filled ? 1 : 0) : looks_like_time(cell) || whole_clock(cell) ? 1 : 0;
    compass += is_compass_point(cell) ? 1 : 0;
    const std::uint64_t value = hash64(cell);
    const auto [known, is_new] = last.try_emplace(series, value);
    if (!is_new && known->second == value) return;
    values.insert(value);
    if (is_new) return;
    known->second = value;
    if (changes++ == 0) other = cell;
  }
  // As ids of rows are, and measurements. Series would each have one reading.
  bool is_ever_new() const {
    constexpr std::size_t enough = 20;
    constexpr std::size_t generated_id_bytes = 24;
    return (filled >= enough || first.size() >= generated_id_bytes) && values.size() * 10 >= filled * 9;
  }
};

class SideJudge {
 public:
  SideJudge(const FoundTable& table, const std::vector<ColumnContents>& contents, Layout& layout)
      : table_(table), contents_(contents), layout_(layout), options_(layout.options) {}

  void run(std::vector<std::size_t> columns) {
    std::erase_if(columns, [&](std::size_t i) { return options_.skips(layout_.columns[i].name); });
    take_unit(columns);
    std::vector<std::size_t> studied = columns;
    const auto unit = options_.names_column(Role::unit) || (layout_.syntax == Syntax::json && !has_one_value())
                          ? std::nullopt
                          : layout_.column_of(Role::unit);
    if (unit) studied.push_back(*unit);
    if (studied.empty()) return;
    std::vector<Variation> variations = study(studied);
    if (take_tags(columns, variations)) variations = study(studied);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (layout_.columns[columns[k]].role == Role::left_out) judge(columns[k], variations[k]);
    }
    // A series may change its unit, but one that goes to and fro is two.
    const bool series_are_named = layout_.has(Role::channel) || layout_.has(Role::tag);
    if (unit && (series_are_named ? variations.back().changes > 2 * variations.back().last.size()
                                  : variations.back().changes > 0))
      ask(*unit, variations.back());
  }

 private:
  bool has_one_value() const { return std::ranges::count(layout_.columns, Role::value, &Column::role) == 1; }

  void take_unit(std::vector<std::size_t>& columns) {
    const auto found = std::ranges::find_if(columns, [&](std::size_t i) {
      return named_one_of(layout_.columns[i].name, {"unit", "units", "uom", "einheit"});
    });
    if (found == columns.end() || layout_.has(Role::unit) || !has_one_value()) return;
    layout_.columns[*found].role = Role::unit;
    columns.erase(found);
  }

  std::vector<Variation> study(const std::vector<std::size_t>& columns) {
    std::vector<std::size_t> labels;
    for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
      const Role role = layout_.columns[i].role;
      if (role == Role::serial || role == Role::channel || role == Role::tag) labels.push_back(i);
    }
    std::vector<Variation> variations(columns.size());
    rows_ = 0;
    table_.sample([&](Cells cells) {
      std::uint64_t series = 0;
      for (const std::size_t i : labels) series = hash64(cells[i], series);
      for (std::size_t k = 0; k < columns.size(); ++k) {
        if (!options_.marks_missing(cells[columns[k]])) variations[k].add(series, cells[columns[k]]);
      }
      ++rows_;
      return true;
    });
    return variations;
  }

  // A channel that is only called "value" takes such a name even if it never varies, or two files' would be merged.
  bool take_tags(const std::vector<std::size_t>& columns, const std::vector<Variation>& variations) {
    const auto channel = layout_.column_of(Role::channel);
    const bool is_nameless = channel && named_one_of(contents_[*channel].first_cell, {"value"});
    bool taken = false;
    for (std::size_t k = 0; k < columns.size() && has_one_value() && options_.channel.empty(); ++k) {
      Column& column = layout_.columns[columns[k]];
      if (!contents_[columns[k]].is_text() || !may_name_channels(column.name)) continue;
      if (variations[k].changes == 0 && !is_nameless) continue;
      column.role = Role::tag;
      layout_.notices.push_back(
          fmt::format("{} tells the series apart, and names their channels", in_quotes(column.name)));
      taken = true;
    }
    return taken;
  }

  bool is_harmless(std::size_t i, const Variation& seen) const {
    const std::string& name = layout_.columns[i].name;
    const bool is_sparse = seen.filled * 2 < rows_;
    if (seen.filled == 0 || is_remark(name) || seen.times * 2 > seen.filled) return true;
    if (named_one_of(name, {"id", "uuid", "guid"})) return seen.is_ever_new();
    if (may_name_series(name)) return false;
    // Numbers that vary are readings too, unless the user has said which are wanted.
    if (!contents_[i].is_text())
      return options_.names_column(Role::value) && (!contents_[i].is_whole() || seen.is_ever_new());
    return is_sparse || seen.is_ever_new() || (names_position(name) && !is_digit(seen.first.back())) ||
           (seen.compass == seen.filled && !has_one_value());
  }

  void judge(std::size_t i, const Variation& seen) {
    const bool is_safe = is_harmless(i, seen);
    if (!is_safe && seen.changes > 0) return ask(i, seen);
    Column& column = layout_.columns[i];
    if (!is_safe) column = {.role = Role::watched, .name = column.name, .usual = seen.first};
    layout_.notices.push_back(left_out_notice(layout_, i, contents_[i].is_text() ? "holds text" : "is not the value"));
  }

  void ask(std::size_t i, const Variation& seen) {
    const std::string& name = layout_.columns[i].name;
    const std::string serial = layout_.has(Role::serial) ? "" : fmt::format(" or {}", options_.spelt("serial_column"));
    layout_.ask("tag_column", name,
                fmt::format("the column {} varies, as from {} to {}: name it with {}{} if it tells series apart, or "
                            "leave it out with {}",
                            in_quotes(name), in_quotes(seen.first), in_quotes(seen.other), options_.spelt("tag_column"),
                            serial, options_.spelt("skip")));
  }

  const FoundTable& table_;
  const std::vector<ColumnContents>& contents_;
  Layout& layout_;
  const ReadOptions& options_;
  std::size_t rows_ = 0;
};

}  // namespace

bool may_name_channels(std::string_view name) {
  return named_one_of(
      name, {"channel", "parameter",  "variable",   "metric",     "entityid",   "field",    "quantity", "measurement",
             "signal",  "tagname",    "tag",        "name",       "type",       "key",      "topic",    "property",
             "series",  "seriesname", "sensortype", "sensorname", "metricname", "valuetype"});
}

std::string left_out_notice(const Layout& layout, std::size_t column, std::string_view reason) {
  const std::string name = in_quotes(layout.columns[column].name);
  if (layout.syntax == Syntax::json) return fmt::format("the key {} {} and is left out", name, reason);
  return fmt::format("column {}, {}, {} and is left out", column + 1, name, reason);
}

void judge_side_columns(const FoundTable& table, const std::vector<ColumnContents>& contents,
                        std::vector<std::size_t> columns, Layout& layout) {
  SideJudge(table, contents, layout).run(std::move(columns));
}

}  // namespace dendro
