#include "formats/input/json/rows.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/json/members.h"

namespace dendro {
namespace {

constexpr std::size_t no_column = SIZE_MAX;

class JsonRowParser {
 public:
  JsonRowParser(const Layout& layout, std::string_view text, RowLabels& labels, RowOrder* order, ParsedBlock& block)
      : layout_(layout),
        options_(layout.options),
        records_(text, options_),
        labels_(labels),
        order_(order),
        block_(block),
        time_(layout),
        has_one_value_(std::ranges::count(layout.columns, Role::value, &Column::role) == 1) {
    for (std::size_t i = 0; i < layout.columns.size(); ++i) {
      const Column& column = layout.columns[i];
      columns_.emplace(column.name, i);
      if (column.role == Role::tag || column.role == Role::watched || tells_time(column.role)) ordered_.push_back(i);
    }
    cells_.resize(layout.columns.size());
  }

  bool run() {
    const std::size_t bytes = records_.bytes_left();
    while (!needs_order_ && !block_.full() && !labels_.full() && records_.next()) {
      const Status read = read_record();
      if (read) continue;
      block_.report.reject_with(records_.lines() - 1, read.error().message);
      if (placed_ && options_.replaces_span()) block_.placed_rejects.push_back(records_.lines() - 1);
    }
    block_.lines = records_.lines();
    block_.bytes = bytes - records_.bytes_left();
    return !needs_order_;
  }

 private:
  // A key that the first records lack may still be one of the usual ones. Any other is a channel.
  void bind(JsonMember& member) const {
    member.is_new = false;
    const auto known = columns_.find(member.key);
    member.column = known != columns_.end() ? known->second : no_column;
    member.role = known != columns_.end() ? layout_.columns[known->second].role : Role::value;
    for (const Role role : {Role::serial, Role::channel, Role::flags, Role::unit, Role::interval}) {
      if (member.column == no_column && !options_.names_column(role) && member.key == role_name(role))
        member.role = role;
    }
    if (member.column == no_column && options_.skips(member.key)) member.role = Role::left_out;
  }

  Status read_labels() {
    names_.clear();
    flags_ = {};
    for (const std::size_t i : ordered_) cells_[i] = {};
    std::uint32_t seen = 0;
    for (JsonMember& member : records_.members()) {
      if (member.is_new) bind(member);
      const Role role = member.role;
      if (member.is_nested && member.text.size() > 2 && role != Role::left_out)
        return error(Errc::invalid, "{} holds an array or an object, which the first records do not",
                     in_quotes(member.key));
      if (role == Role::left_out || role == Role::value) continue;
      const std::uint32_t bit = 1U << static_cast<unsigned>(role);
      if (role != Role::tag && role != Role::watched && (std::exchange(seen, seen | bit) & bit) != 0)
        return error(Errc::invalid, "{} repeats an earlier key's role", in_quotes(member.key));
      if (role == Role::flags) {
        flags_ = member.text;
      } else if (role >= Role::tag) {
        cells_[member.column] = member.text;
      } else {
        names_.take(role, member.text);
      }
    }
    has_channel_ = (seen >> static_cast<unsigned>(Role::channel) & 1U) != 0;
    return read_in_order();
  }

  Status read_in_order() {
    time_.begin_row();
    for (const std::size_t i : ordered_) {
      const Column& column = layout_.columns[i];
      if (!tells_time(column.role)) {
        names_.take(column.role, cells_[i]);
      } else if (cells_[i].empty()) {
        return error(Errc::invalid, "the record has no {}", in_quotes(column.name));
      } else if (!time_.read(column.role, cells_[i])) {
        return Error{Errc::invalid, time_.explain_cell(column.role, cells_[i])};
      }
    }
    if (!time_.resolve(instants_)) return Error{Errc::invalid, time_.explain()};
    return ok;
  }

  Status check_one_value() {
    const auto values =
        std::ranges::count_if(records_.members(), [&](const JsonMember& member) { return is_reading(member); });
    if (values == 0) return error(Errc::invalid, "the record has no \"value\"");
    return values == 1 ? Status(ok) : error(Errc::invalid, "the record repeats its value");
  }

  bool is_reading(const JsonMember& member) const {
    const bool is_long = has_channel_ || options_.names_column(Role::value);
    return member.role == Role::value &&
           (!is_long || member.column != no_column || (!layout_.has(Role::channel) && member.key == "value"));
  }

  Status read_record() {
    placed_ = false;
    TRY(records_.parse());
    TRY(read_labels());
    if (has_channel_) TRY(check_one_value());
    const auto bits = flags_.empty() ? std::optional(0U) : whole_flags(flags_);
    Status outcome = bits ? Status(ok) : Error{Errc::invalid, explain_flags(flags_)};
    placed_ = true;
    for (const JsonMember& member : records_.members()) {
      if (member.role != Role::value || member.is_nested) continue;
      const Status added = is_reading(member) ? add_reading(member, bits) : leave_out(member, "is not the value");
      if (outcome) outcome = added;
    }
    return outcome;
  }

  Status leave_out(const JsonMember& member, std::string_view reason) {
    if (!member.text.empty())
      block_.report.notice(fmt::format("the key {} {} and is left out", in_quotes(member.key), reason));
    return ok;
  }

  // Without flags, the record is rejected already.
  Status add_reading(const JsonMember& member, std::optional<std::uint32_t> flags) {
    const bool is_known = member.column != no_column;
    std::string_view unit = is_known ? std::string_view(layout_.columns[member.column].unit) : std::string_view();
    if (layout_.units_in_values) unit = unit_after_number(member.text);
    const auto value = cell_value(member.text, member.is_string ? options_.decimal_mark : '.', unit);
    const bool missing = value ? options_.marks_missing(*value) : options_.marks_missing(member.text);
    if (!value && !missing && !is_known && member.is_string) return leave_out(member, "holds text");
    RowLabels::LabelCells names = names_.all();
    const bool takes_given_channel =
        !options_.channel.empty() && (member.key == "value" || (is_known && has_one_value_));
    if (!has_channel_ && !takes_given_channel) names[1] = member.key;
    if (names[2].empty() && options_.unit.empty()) names[2] = unit;
    const RowLabels::Entry& entry = labels_.find(names);
    if (!entry.problem.empty()) return unplaced(entry.problem);

    Nanos time = instants_.first;
    if (instants_.repeat_after > 0 && !entry.unwanted) {
      needs_order_ = order_ == nullptr;
      if (needs_order_) return ok;
      block_.ends_in_repeated_hour = records_.bytes_left() == 0;
      time = order_->hours.choose(labels_.labels()[entry.first_label].series, instants_, layout_.newest_first);
    }
    const RowPlacement placement = entry.unwanted ? RowPlacement::unwanted : options_.place(time);
    if (placement == RowPlacement::unwanted) {
      block_.report.skipped += value && !missing ? 1 : 0;
    } else if (placement == RowPlacement::refused) {
      return unplaced(options_.explain_refusal(time));
    } else if (!flags || (!value && !missing)) {
      if (options_.replaces_span()) block_.rejected_readings.push_back({time, 0, 0, 0, entry.first_label});
      if (flags) return Error{Errc::invalid, explain_value(member.text, member.key, options_)};
    } else if (missing) {
      ++block_.report.missing;
    } else {
      block_.rows.push_back({time, *value, records_.lines() - 1, *flags, entry.first_label});
    }
    return ok;
  }

  Error unplaced(std::string reason) {
    placed_ = false;
    return {Errc::invalid, std::move(reason)};
  }

  const Layout& layout_;
  const ReadOptions& options_;
  JsonLineReader records_;
  RowLabels& labels_;
  RowOrder* order_;
  ParsedBlock& block_;
  RowTime time_;
  bool has_one_value_;
  std::unordered_map<std::string_view, std::size_t> columns_;
  std::vector<std::size_t> ordered_;  // The columns that are read in the layout's order, whatever the record's.
  bool needs_order_ = false;

  // Of the record being read.
  std::vector<std::string_view> cells_;  // Of those columns.
  RowCells names_;
  std::string_view flags_;
  bool has_channel_ = false;
  Zone::Instants instants_;
  bool placed_ = false;  // Its time and all its series are known.
};

}  // namespace

bool parse_json_rows(const Layout& layout, std::string_view text, RowLabels& labels, RowOrder* order,
                     ParsedBlock& block) {
  return JsonRowParser(layout, text, labels, order, block).run();
}

}  // namespace dendro
