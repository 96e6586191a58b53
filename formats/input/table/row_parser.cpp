#include "formats/input/table/row_parser.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/row_labels.h"
#include "formats/input/row_time.h"
#include "formats/input/table/headings.h"
#include "formats/input/table/wide_rows.h"

namespace dendro {
namespace {

class RowParser {
 public:
  RowParser(const Layout& layout, std::string_view text, RowLabels& labels, RowOrder* order, ParsedBlock& block)
      : layout_(layout),
        options_(layout.options),
        order_(order),
        block_(block),
        cells_(text, layout.separator),
        labels_(labels),
        time_(layout),
        in_place_mark_(in_place_mark(layout)) {
    for (const Column& column : layout.columns) {
      roles_.push_back(column.role);
      if (column.role != Role::left_out && column.role != Role::watched) needed_ = roles_.size();
      if (column.role == Role::value) times_of_day_.push_back(column.time_of_day);
    }
    if (std::ranges::none_of(times_of_day_, &std::optional<Nanos>::has_value)) times_of_day_.clear();
    if (layout.has_short_rows) needed_ = shortest_row();
    const auto others = std::ranges::find_if_not(roles_, labels_series);
    if (std::none_of(others, roles_.end(), labels_series) && !layout.units_in_values)
      leading_labels_ = others - roles_.begin();
    if (std::ranges::none_of(roles_, labels_series) && !layout.units_in_values) only_entry_ = &labels_.find({});
    found_.resize(std::ranges::count(roles_, Role::value));
    values_ = static_cast<std::uint32_t>(found_.size());
    choose_shortcut();
  }

  bool run() {
    const char* const begin = cells_.next();
    if (layout_.is_untimed && order_ == nullptr) return false;
    while (wide_ ? wide_->read(cells_, time_, block_) : cells_.begin_row()) {
      if (is_plain_ && read_plain_row()) {
        if (block_.full()) break;
        continue;
      }
      if (!read_row()) return false;
      if (block_.heading_bytes > 0 || ((block_.full() || labels_.full()) && cells_.next() >= repeated_until_)) break;
    }
    block_.lines = block_.heading_bytes > 0 ? heading_line_ : cells_.lines();
    block_.bytes = (block_.heading_bytes > 0 ? heading_ : cells_.next()) - begin;
    return true;
  }

 private:
  // A cell that could not be read. The message is worded only if it will be listed.
  struct BadCell {
    std::size_t column = 0;
    std::string_view text;
  };
  struct Found {
    double value;
    std::uint32_t channel;
  };

  // It has all that labels it or tells its time, and a value.
  std::size_t shortest_row() const {
    std::size_t cells = std::ranges::find(roles_, Role::value) - roles_.begin() + 1;
    for (std::size_t i = cells; i < roles_.size(); ++i) {
      const Role role = roles_[i];
      if (tells_time(role) || role == Role::serial || role == Role::channel || role == Role::tag) cells = i + 1;
    }
    return cells;
  }

  // That of the rows whose only labels are the watched columns' usual cells. Null if they have others.
  RowLabels::Entry* usual_entry() {
    RowCells usual;
    for (const Column& column : layout_.columns) {
      if (column.role == Role::watched) {
        usual.take(column.role, column.usual);
      } else if (labels_series(column.role)) {
        return nullptr;
      }
    }
    return &labels_.find(usual.all());
  }

  void choose_shortcut() {
    if (layout_.refusal || layout_.units_in_values || !times_of_day_.empty()) return;
    std::vector<Role> steps = roles_;  // With a date and the time of day after it as one.
    const auto time = std::ranges::find(steps, Role::time);
    if (layout_.separator == ' ' || layout_.compact_dates || time == steps.end()) return;
    if (time + 1 != steps.end() && time[1] == Role::clock) steps.erase(time + 1);
    if (std::ranges::count_if(steps, tells_time) != 1) return;
    ends_in_flags_ = steps.back() == Role::flags;
    if (const RowLabels::Entry* entry = layout_.has(Role::flags) ? nullptr : usual_entry()) {
      if (entry->unwanted || !entry->problem.empty()) return;
      wide_.emplace(layout_, std::move(steps), entry->first_label);
    } else if (steps[leading_labels_] == Role::time &&
               steps.size() == leading_labels_ + 1 + values_ + (ends_in_flags_ ? 1 : 0)) {
      is_plain_ = true;
    }
  }

  // A shortcut for the usual row: the expected series, a time, numbers and perhaps flags, with no quotes or padding.
  // For any other row it has no effect, and returns false.
  [[gnu::always_inline]] bool read_plain_row() {
    const char* next = cells_.next();
    RowLabels::Entry* entry = only_entry_ != nullptr ? only_entry_ : labels_.expected_at({next, cells_.end()});
    if (entry == nullptr || entry->unwanted || !entry->problem.empty()) return false;
    const char separator = layout_.separator;
    const std::uint32_t line = cells_.lines();
    Nanos time = 0;
    next = time_.parse_plain(next + entry->prefix.size(), cells_.end(), time);
    Found* const found = found_.data();
    const std::uint32_t values = values_;
    for (std::uint32_t channel = 0; channel < values; ++channel) {
      if (next == nullptr || *next != separator) return false;
      double value = 0;
      next = parse_in_place(next + 1, value);
      if (options_.marks_missing(value)) return false;
      found[channel].value = value;
    }
    std::uint64_t flags = 0;
    if (ends_in_flags_) {
      if (next == nullptr || *next != separator) return false;
      const char* const first = next + 1;
      next = take_digits(first, std::unreachable_sentinel, flags);
      if (next - first > 9) return false;
    }
    if (!cells_.end_row_at(next)) return false;
    labels_.accept(*entry);
    for (std::uint32_t channel = 0; channel < values; ++channel) {
      block_.rows.emplace_back() = {time, found[channel].value, line, static_cast<std::uint32_t>(flags),
                                    entry->first_label + channel};
    }
    return true;
  }

  [[gnu::noinline]] bool read_row() {
    const char* const begin = cells_.next();
    const std::uint32_t line = cells_.lines();
    RowLabels::Entry* entry = only_entry_;
    std::size_t column = 0;
    label_cells_.clear();
    if (leading_labels_ > 0) entry = read_leading_labels(column);
    std::uint32_t flags = 0;
    std::uint32_t channel = 0;
    std::uint32_t missing = 0;
    Found* found = found_.data();
    bad_.reset();
    bad_value_.reset();
    bad_flags_.reset();
    bad_channels_.clear();
    time_.begin_row();
    for (; column < roles_.size() && !cells_.row_ended(); ++column) {
      const Role role = roles_[column];
      if (role == Role::value) {
        const Value kind = read_value(column, channel, found->value);
        found->channel = channel++;
        found += kind == Value::present ? 1 : 0;
        missing += kind == Value::missing ? 1 : 0;
      } else if (role == Role::flags) {
        flags = read_flags(column);
      } else {
        read_other(column);
      }
    }
    const bool lacks_values = layout_.is_untimed && found == found_.data();
    if (!cells_.row_ended() || column < needed_ || bad_ || cells_.misquoted() || layout_.refusal || lacks_values)
        [[unlikely]] {
      if (!check_shape(begin, line, column)) return true;
    }
    missing += values_ - channel;
    if (layout_.is_untimed) time_.count_row(order_->untimed_rows++);
    if (layout_.units_in_values) label_cells_.take(Role::unit, value_unit_);
    if (entry == nullptr) entry = &labels_.find(label_cells_.all());
    if (!entry->problem.empty()) [[unlikely]] {
      block_.report.reject_with(line, entry->problem);
      return true;
    }
    const auto skip = [&] {
      block_.report.skipped += found - found_.data();
      return true;
    };
    if (entry->unwanted) return skip();
    if (!times_of_day_.empty()) [[unlikely]] {
      block_.report.missing += missing;
      return add_day(line, flags, {found_.data(), found}, *entry);
    }

    Zone::Instants instants;
    if (!time_.resolve(instants)) [[unlikely]] {
      return reject(line, [&] { return time_.explain(); });
    }
    if (instants.repeat_after > 0) [[unlikely]] {
      if (order_ == nullptr) return false;
      instants.first =
          order_->hours.choose(labels_.labels()[entry->first_label].series, instants, layout_.newest_first);
      block_.ends_in_repeated_hour = cells_.next() == cells_.end();
    }
    const RowPlacement placement = options_.place(instants.first);
    if (placement == RowPlacement::unwanted) return skip();
    if (placement == RowPlacement::refused)
      return reject(line, [&] { return options_.explain_refusal(instants.first); });
    if (bad_flags_) [[unlikely]] {
      bad_channels_.resize(values_);
      std::iota(bad_channels_.begin(), bad_channels_.end(), 0);
      place_reject(line, instants.first, *entry);
      return reject(line, [&] { return explain(*bad_flags_); });
    }
    for (const Found* each = found_.data(); each != found; ++each) {
      block_.rows.push_back({instants.first, each->value, line, flags, entry->first_label + each->channel});
    }
    block_.report.missing += missing;
    if (!bad_value_) return true;
    place_reject(line, instants.first, *entry);
    return reject(
        line,
        [&] { return explain(*bad_value_) + (found != found_.data() ? "; the row's other values are kept" : ""); },
        bad_value_->column);
  }

  // For a row that is a whole day. Of two columns for an hour that occurs twice, the second is the later.
  bool add_day(std::uint32_t line, std::uint32_t flags, std::span<const Found> values, const RowLabels::Entry& entry) {
    std::string problem = bad_flags_ ? explain(*bad_flags_) : bad_value_ ? explain(*bad_value_) : "";
    std::set<Nanos> repeated;
    for (const auto [value, channel] : bad_flags_ ? std::span<const Found>() : values) {
      time_.set_time_of_day(times_of_day_[channel].value_or(0));
      Zone::Instants instants;
      if (!time_.resolve(instants)) {
        problem = time_.explain();
        continue;
      }
      Nanos time = instants.first;
      if (instants.repeat_after > 0 && !repeated.insert(time).second) time += instants.repeat_after;
      const RowPlacement placement = options_.place(time);
      if (placement == RowPlacement::wanted)
        block_.rows.push_back({time, value, line, flags, entry.first_label + channel});
      if (placement == RowPlacement::unwanted) ++block_.report.skipped;
      if (placement == RowPlacement::refused) problem = options_.explain_refusal(time);
    }
    if (!problem.empty()) block_.report.reject_with(line, problem);
    return true;
  }

  void place_reject(std::uint32_t line, Nanos time, const RowLabels::Entry& entry) {
    if (!options_.replaces_span()) return;
    block_.placed_rejects.push_back(line);
    for (const std::uint32_t channel : bad_channels_)
      block_.rejected_readings.push_back({time, 0, line, 0, entry.first_label + channel});
  }

  RowLabels::Entry* read_leading_labels(std::size_t& column) {
    const char* const begin = cells_.next();
    if (RowLabels::Entry* entry = labels_.expected_at({begin, cells_.end()})) {
      cells_.skip_to(begin + entry->prefix.size() - 1);
      labels_.accept(*entry);
      column = leading_labels_;
      return entry;
    }
    const std::uint32_t line = cells_.lines();
    for (; column < leading_labels_ && !cells_.row_ended(); ++column) read_other(column);
    // A label for each column costs far more than a short row does, so many are made only for rows that are whole.
    if (cells_.row_ended() || labels_.bytes() >= limits::kept_label_bytes) return nullptr;
    RowLabels::Entry& entry = labels_.find(label_cells_.all());
    // Skipping a prefix counts no lines, and padding must not make the entries large.
    const bool reusable =
        cells_.lines() == line && static_cast<std::size_t>(cells_.next() - begin) < 2 * entry.key.size();
    if (reusable) entry.prefix.assign(begin, cells_.next());
    return &entry;
  }

  enum class Value : std::uint8_t { present, missing, bad };

  Value read_value(std::size_t column, std::uint32_t channel, double& value) {
    value_unit_ = {};
    if (!cells_.skip_to(parse_in_place(cells_.next(), value))) {
      const std::string_view cell = cells_.take();
      value_unit_ = layout_.units_in_values ? unit_after_number(cell) : layout_.columns[column].unit;
      const auto number = cell_value(cell, options_.decimal_mark, value_unit_, options_.groups_thousands);
      if (!number) {
        if (options_.marks_missing(cell)) return Value::missing;
        if (!bad_value_) bad_value_ = BadCell{column, cell};
        bad_channels_.push_back(channel);
        return Value::bad;
      }
      value = *number;
    }
    return options_.marks_missing(value) ? Value::missing : Value::present;
  }

  [[gnu::always_inline]] const char* parse_in_place(const char* next, double& value) const {
    return parse_value_in_row(next, cells_.end(), in_place_mark_, value);
  }

  std::uint32_t read_flags(std::size_t column) {
    const std::string_view cell = cells_.take();
    const auto flags = whole_flags(cell);
    if (!flags && !options_.marks_missing(cell)) bad_flags_ = BadCell{column, cell};
    return flags.value_or(0);
  }

  void read_other(std::size_t column) {
    const Role role = roles_[column];
    const std::string_view cell = cells_.take();
    if (labels_series(role)) {
      label_cells_.take(role, cell);
    } else if (role != Role::left_out && !time_.read(role, cell) && !bad_) {
      bad_ = BadCell{column, cell};
    }
  }

  // Reads the rest of the row. False if it is rejected, or is no row of readings: blank, a comment or the header again.
  bool check_shape(const char* begin, std::uint32_t line, std::size_t cells) {
    std::size_t filled = cells;
    while (!cells_.row_ended()) {
      ++cells;
      if (!cells_.take().empty()) filled = cells;
    }
    const bool fits = filled >= needed_ && filled <= roles_.size();
    const bool is_sound = fits && !bad_ && !cells_.misquoted();
    if (is_sound && !layout_.refusal && !layout_.is_untimed) return true;
    if (is_in_heading(begin, line)) return false;

    std::string_view text(begin, cells_.next());
    text = without_byte_order_mark(text);
    text = text.substr(0, text.find_last_not_of("\r\n") + 1);
    const std::array<char, 5> blanks{layout_.separator, ' ', '\t', '"', '\x1a'};
    const bool is_blank = text.find_first_not_of(blanks.data(), 0, blanks.size()) == std::string_view::npos;
    const bool is_comment = text.starts_with('#') && (roles_[0] != Role::serial || !fits);
    // Without times, a row that has no values still takes its turn.
    if (layout_.is_untimed && is_sound && !is_comment && (!is_blank || roles_.size() == 1 || !text.empty()))
      return true;
    if (is_blank || is_comment) return false;
    if (layout_.is_untimed) ++order_->untimed_rows;
    if (layout_.refusal) {
      if (!layout_.refusal->empty()) reject(line, [&] { return "its header is not understood: " + *layout_.refusal; });
    } else if (cells_.misquoted()) {
      reject(line, [] { return std::string("a quote is not closed, or text follows it in its cell"); });
    } else if (fits) {
      reject(
          line, [&] { return explain(*bad_); }, 2 * bad_->column + (bad_->text.empty() ? 1 : 0));
    } else {
      reject(line, [&] {
        return fmt::format("the row has {} cell{} where the table has {}: {}", filled, filled == 1 ? "" : "s",
                           roles_.size(), in_quotes(text));
      });
    }
    return false;
  }

  // Whether the line belongs to the table's heading again, or begins another, at which the parser is to stop.
  bool is_in_heading(const char* begin, std::uint32_t line) {
    if (begin >= looked_until_) {
      const Interlude interlude = find_interlude(layout_, {begin, cells_.end()});
      looked_until_ = begin + interlude.bytes;
      if (interlude.kind == Interlude::Kind::same_header) repeated_until_ = looked_until_;
      if (interlude.kind == Interlude::Kind::other_header) {
        block_.heading_bytes = interlude.bytes;
        heading_ = begin;
        heading_line_ = line;
      }
    }
    return begin < repeated_until_ || block_.heading_bytes > 0;
  }

  std::string explain(const BadCell& cell) const {
    const Column& column = layout_.columns[cell.column];
    if (column.role == Role::flags) return explain_flags(cell.text);
    if (const std::string_view unit = unit_after_number(cell.text);
        !unit.empty() && !column.unit.empty() && unit != column.unit)
      return fmt::format("{} in {} is not in {}, as the other values are", in_quotes(cell.text), in_quotes(column.name),
                         column.unit);
    if (column.role == Role::value) return explain_value(cell.text, column.name, options_);
    return time_.explain_cell(column.role, cell.text);
  }

  template <class Explain>
  [[gnu::noinline]] bool reject(std::uint32_t line, Explain explain, std::uint64_t detail = 0) {
    block_.report.reject(line, explain, detail);
    return true;
  }

  const Layout& layout_;
  const ReadOptions& options_;
  RowOrder* order_;
  ParsedBlock& block_;
  CellReader cells_;
  RowLabels& labels_;
  RowTime time_;
  char in_place_mark_;
  std::vector<Role> roles_;
  std::size_t needed_ = 0;          // The cells that a row must have.
  std::size_t leading_labels_ = 0;  // The columns that name the series, if all of them come first.
  RowLabels::Entry* only_entry_ = nullptr;
  std::uint32_t values_ = 0;
  bool ends_in_flags_ = false;
  bool is_plain_ = false;  // Whether the columns are those of read_plain_row().
  std::optional<WideRows> wide_;
  std::vector<std::optional<Nanos>> times_of_day_;  // By channel, if a row is a whole day.

  const char* looked_until_ = cells_.next();  // For a header.
  const char* repeated_until_ = cells_.next();
  const char* heading_ = nullptr;
  std::uint32_t heading_line_ = 0;

  // Of the row being read.
  RowCells label_cells_;
  std::string_view value_unit_;
  std::vector<Found> found_;
  std::optional<BadCell> bad_;  // Of the time.
  std::optional<BadCell> bad_value_;
  std::optional<BadCell> bad_flags_;
  std::vector<std::uint32_t> bad_channels_;
};

}  // namespace

bool parse_table_rows(const Layout& layout, std::string_view text, RowLabels& labels, RowOrder* order,
                      ParsedBlock& block) {
  return RowParser(layout, text, labels, order, block).run();
}

}  // namespace dendro
