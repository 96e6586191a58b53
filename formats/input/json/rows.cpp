#include "formats/input/json/rows.h"

#include <simdjson.h>

#include <algorithm>

#include "base/text.h"
#include "formats/input/cell_shapes.h"

namespace dendro {
namespace {

namespace json = simdjson::ondemand;

struct ReadingMember {
  std::string key;
  Role role = Role::left_out;
  std::string_view text;  // Of a string, its content. Empty for null.
  bool is_string = false;
  bool is_nested = false;
};

Role role_of(std::string_view key, const ReadOptions& options) {
  for (const auto& [role, name] : options.named_columns) {
    if (name == key) return role;
  }
  const auto is = [&](Role role, std::initializer_list<std::string_view> names) {
    return !options.names_column(role) && named_one_of(key, names);
  };
  if (is(Role::time, {"time", "timestamp", "datetime", "ts", "epoch", "date", "createdat"})) return Role::time;
  if (is(Role::serial, {"serial", "serialnumber", "serialno", "serialnr"})) return Role::serial;
  if (options.serial.empty() && is(Role::serial, {"sensorid", "deviceid", "loggerid", "stationid"}))
    return Role::serial;
  if (is(Role::channel, {"channel"})) return Role::channel;
  if (is(Role::value, {"value"})) return Role::value;
  if (is(Role::flags, {"flags"})) return Role::flags;
  if (is(Role::unit, {"unit"})) return Role::unit;
  return is(Role::interval, {"interval"}) ? Role::interval : Role::left_out;
}

// Takes lines apart, one at a time. It remembers the last one's keys, which the next is likely to repeat.
class JsonRowReader {
 public:
  JsonRowReader(std::string_view text, const ReadOptions& options) : options_(options), rest_(text) {}

  // Moves to the next line that is not blank. False at the end.
  bool next() {
    while (!rest_.empty()) {
      line_ = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(line_.size() + 1);
      ++lines_;
      if (line_.find_first_not_of(" \t\r") != std::string_view::npos) return true;
    }
    return false;
  }

  // The members last until the next call.
  simdjson::error_code parse() {
    count_ = 0;
    std::string_view line = line_;
    if (rest_.size() < simdjson::SIMDJSON_PADDING) {
      padded_.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
      line = {padded_.data(), line.size()};
    }
    json::document document;
    json::object object;
    SIMDJSON_TRY(parser_.iterate(line.data(), line.size(), line.size() + simdjson::SIMDJSON_PADDING).get(document));
    SIMDJSON_TRY(document.get_object().get(object));
    for (auto each : object) {
      json::field field;
      SIMDJSON_TRY(std::move(each).get(field));
      if (count_ == limits::columns_max) return simdjson::CAPACITY;
      SIMDJSON_TRY(read_member(field));
    }
    return document.current_location().error() == simdjson::SUCCESS ? simdjson::TAPE_ERROR : simdjson::SUCCESS;
  }

  std::span<const ReadingMember> members() const { return {members_.data(), count_}; }
  const ReadingMember* find(Role role) const {
    const auto found = std::ranges::find(members(), role, &ReadingMember::role);
    return found != members().end() ? &*found : nullptr;
  }
  std::string_view text_of(Role role) const {
    const ReadingMember* member = find(role);
    return member != nullptr ? member->text : std::string_view();
  }
  std::string_view line() const { return line_; }
  std::uint64_t lines() const { return lines_; }
  std::size_t bytes_left() const { return rest_.size(); }

 private:
  simdjson::error_code read_member(json::field& field) {
    std::string_view key;
    SIMDJSON_TRY(field.unescaped_key().get(key));
    if (count_ == members_.size()) members_.emplace_back();
    ReadingMember& member = members_[count_++];
    if (member.key != key) member = {std::string(key), role_of(key, options_)};
    const std::string_view token = field.value().raw_json_token();
    member.is_string = token.starts_with('"');
    member.is_nested = token.starts_with('{') || token.starts_with('[');
    member.text = token.substr(0, token.find_last_not_of(" \t\r") + 1);
    if (member.text == "null") member.text = {};
    return member.is_string ? field.value().get_string().get(member.text) : simdjson::SUCCESS;
  }

  const ReadOptions& options_;
  std::string_view rest_;
  std::string_view line_;
  std::uint64_t lines_ = 0;
  std::string padded_;
  json::parser parser_;
  std::vector<ReadingMember> members_;
  std::size_t count_ = 0;
};

class JsonRowParser {
 public:
  JsonRowParser(const Layout& layout, std::string_view text, RowLabels& labels, RepeatedHours* hours,
                ParsedBlock& block)
      : layout_(layout),
        options_(layout.options),
        records_(text, options_),
        labels_(labels),
        hours_(hours),
        block_(block),
        time_(layout) {}

  bool run() {
    const std::size_t bytes = records_.bytes_left();
    while (!needs_order_ && !block_.full() && !labels_.full() && records_.next()) {
      const Status read = read_record();
      if (read) continue;
      block_.report.reject(records_.lines() - 1, [&] { return read.error().message; });
      if (placed_ && options_.replaces_span()) block_.placed_rejects.push_back(records_.lines() - 1);
    }
    block_.lines = records_.lines();
    block_.bytes = bytes - records_.bytes_left();
    return !needs_order_;
  }

 private:
  Status read_record() {
    placed_ = false;
    if (const simdjson::error_code failure = records_.parse()) {
      if (failure == simdjson::UTF8_ERROR) {
        return error(Errc::invalid, "the text is not UTF-8: name its encoding with {}", options_.spelt("encoding"));
      }
      if (failure == simdjson::CAPACITY)
        return error(Errc::too_large, "the record has more than the limit of {} keys", limits::columns_max);
      return error(Errc::invalid, "{} is not one JSON object", in_quotes(records_.line()));
    }
    const bool is_long = records_.find(Role::channel) != nullptr || options_.names_column(Role::value);
    TRY(check_members(is_long));
    time_.begin_row();
    const std::string_view time = records_.text_of(Role::time);
    if (!time_.read(Role::time, time)) return Error{Errc::invalid, time_.explain_cell(Role::time, time)};
    if (!time_.resolve(instants_)) return Error{Errc::invalid, time_.explain()};
    const std::string_view flags = records_.text_of(Role::flags);
    const auto bits = flags.empty() ? std::optional(0U) : whole_flags(flags);

    const RowLabels::LabelCells names{records_.text_of(Role::serial), records_.text_of(Role::channel),
                                      records_.text_of(Role::unit), records_.text_of(Role::interval)};
    const bool has_channel = records_.find(Role::channel) != nullptr;
    Status outcome = bits ? Status(ok) : Error{Errc::invalid, explain_flags(flags)};
    placed_ = true;
    for (const ReadingMember& member : records_.members()) {
      if (member.role != Role::value && (is_long || member.role != Role::left_out)) continue;
      RowLabels::LabelCells own = names;
      if (!has_channel && (member.role != Role::value || options_.channel.empty())) own[1] = member.key;
      const Status added = add_reading(member, own, bits);
      if (outcome) outcome = added;
    }
    return outcome;
  }

  Status check_members(bool is_long) const {
    unsigned seen = 0;
    for (const ReadingMember& member : records_.members()) {
      const unsigned bit = 1U << static_cast<unsigned>(member.role);
      if (member.role == Role::left_out) continue;
      if ((seen & bit) != 0) return error(Errc::invalid, "{} repeats an earlier key's role", in_quotes(member.key));
      if (member.is_nested) return error(Errc::invalid, "{} holds an array or an object", in_quotes(member.key));
      seen |= bit;
    }
    if (records_.find(Role::time) == nullptr) return error(Errc::invalid, "the record has no \"time\"");
    if (is_long && records_.find(Role::value) == nullptr) return error(Errc::invalid, "the record has no \"value\"");
    return ok;
  }

  // Without flags, the record is rejected already.
  Status add_reading(const ReadingMember& member, const RowLabels::LabelCells& names,
                     std::optional<std::uint32_t> flags) {
    const auto value = member.text == "true" ? 1.0 : member.text == "false" ? 0.0 : whole_value(member.text);
    const bool missing = value ? options_.marks_missing(*value) : options_.marks_missing(member.text);
    if (!value && !missing && member.role != Role::value && (member.is_string || member.is_nested)) {
      block_.report.notice(fmt::format("the key {} holds no number, and is left out", in_quotes(member.key)));
      return ok;
    }
    const RowLabels::Entry& entry = labels_.find(names);
    if (!entry.problem.empty()) return unplaced(entry.problem);

    Nanos time = instants_.first;
    if (instants_.repeat_after > 0 && !entry.unwanted) {
      needs_order_ = hours_ == nullptr;
      if (needs_order_) return ok;
      time = hours_->choose(labels_.labels()[entry.first_label].series, instants_, layout_.newest_first);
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
  JsonRowReader records_;
  RowLabels& labels_;
  RepeatedHours* hours_;
  ParsedBlock& block_;
  RowTime time_;
  Zone::Instants instants_;
  bool placed_ = false;  // The record's time and all its series are known.
  bool needs_order_ = false;
};

}  // namespace

JsonSample sample_json(std::string_view head, const ReadOptions& options) {
  JsonSample sample;
  for (JsonRowReader records(head, options); records.next();) {
    ++sample.records;
    const ReadingMember* time = records.parse() == simdjson::SUCCESS ? records.find(Role::time) : nullptr;
    if (time == nullptr) continue;
    sample.time_key = time->key;
    sample.has_serial = sample.has_serial || records.find(Role::serial) != nullptr;
    if (time->text.find_first_of("\"\n") == std::string_view::npos) sample.times.append(time->text) += '\n';
  }
  return sample;
}

bool parse_json_rows(const Layout& layout, std::string_view text, RowLabels& labels, RepeatedHours* hours,
                     ParsedBlock& block) {
  return JsonRowParser(layout, text, labels, hours, block).run();
}

}  // namespace dendro
