#include "formats/input/lines/scanner.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/row_labels.h"
#include "storage/sensor/line_name.h"
#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

constexpr auto plain_letters = [] {
  std::array<bool, 256> plain{};
  for (std::size_t letter = '!'; letter <= '~'; ++letter)
    plain[letter] = letter != ',' && letter != '=' && letter != '\\';
  return plain;
}();

constexpr std::string_view flags_field = "_flags";

bool ends_value(char letter) { return letter == ' ' || letter == ',' || letter == '\n' || letter == '\r'; }

// The length of the string field that `text` begins with, quotes included. Zero if it is not properly closed, and npos
// if more text might close it.
std::size_t string_size(std::string_view text) {
  const std::size_t end = std::min(text.size(), limits::string_field_bytes + 3);
  std::size_t at = 1;
  while (at < end && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  if (at + 1 >= end) return end < text.size() ? 0 : std::string_view::npos;
  return ends_value(text[at + 1]) ? at + 1 : 0;
}

// npos if the point is not whole. `complete` says that no more text follows.
std::size_t point_size(std::string_view text, bool complete) {
  bool in_fields = false;
  std::size_t at = std::min(text.find_first_not_of(" \t"), text.size());
  const bool is_comment = text.substr(at).starts_with('#');
  for (; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '\\' && !text.substr(at).starts_with("\\\n")) {
      ++at;
    } else if (text[at] == ' ') {
      in_fields = !is_comment;
    } else if (in_fields && text.substr(at).starts_with("=\"")) {
      const std::size_t size = string_size(text.substr(at + 1));
      if (size == std::string_view::npos && !complete) return std::string_view::npos;
      at += size == std::string_view::npos ? 0 : size;
    }
  }
  return at < text.size() ? at + 1 : std::string_view::npos;
}

// Clients print a large float as its shortest digits and then zeros. It looks like an integer, but nothing is rounded.
std::optional<double> padded_float(std::string_view text) {
  double value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end() || !std::isfinite(value)) return std::nullopt;
  std::array<char, 32> room{};
  std::string digits(room.data(), std::to_chars(room.begin(), room.end(), value, std::chars_format::scientific).ptr);
  digits.erase(digits.find('e'));
  std::erase(digits, '.');
  return digits == text.substr(0, text.find_last_not_of('0') + 1) ? std::optional(value) : std::nullopt;
}

std::optional<double> field_value(std::string_view text) {
  for (const std::string_view yes : {"t", "T", "true", "True", "TRUE"}) {
    if (text == yes) return 1;
  }
  for (const std::string_view no : {"f", "F", "false", "False", "FALSE"}) {
    if (text == no) return 0;
  }
  if (text.ends_with('i') || text.ends_with('u')) return whole_value(text.substr(0, text.size() - 1));
  const auto value = whole_value(text);
  return value ? value : padded_float(text);
}

}  // namespace

PointScanner::PointScanner(std::string_view text, const ReadOptions& options, IngestReport& report)
    : options_(options),
      report_(report),
      next_(text.begin()),
      end_(text.end()),
      serial_tag_(options.naming.serial_tag) {
  for (const auto& [role, name] : options.named_columns) {
    if (role == Role::serial) serial_tag_ = name;
    if (role == Role::tag) channel_tags_.emplace_back(name);
  }
  if (channel_tags_.empty() && (renames() || !options.serial.empty()))
    channel_tags_.assign(options.naming.channel_tags.begin(), options.naming.channel_tags.end());
}

[[gnu::always_inline]] inline const char* PointScanner::read_point(Point& point) {
  point.fields.clear();
  point.bad_channels.clear();
  point.flags = 0;
  bad_value_.clear();
  missing_ = 0;
  const char* fault = read_series(point);
  if (fault == nullptr) fault = read_fields(point);
  return fault == nullptr ? read_time(point) : fault;
}

// Some clients double a backslash, and Telegraf does not. So in its lines, two before a space are one and an escape.
const char* PointScanner::read_with_lone_backslashes(const char* first, const char* fault, Point& point) {
  if (std::string_view(first, std::find(first, end_, '\n')).find(R"(\\)") == std::string_view::npos) return fault;
  const std::string reason = fault;
  next_ = first;
  lines_ = point.line;
  backslashes_pair_ = false;
  fault = read_point(point);
  backslashes_pair_ = true;
  return fault == nullptr ? nullptr : fail(reason);
}

bool PointScanner::next(Point& point) {
  while (next_ != end_) {
    const char* const begin = next_;
    while (*next_ == ' ' || *next_ == '\t' || *next_ == '\r') ++next_;
    point.line = lines_;
    const char* const first = next_;
    const bool has_point = *next_ != '\n' && *next_ != '#';
    const char* fault = has_point ? read_point(point) : nullptr;
    if (fault != nullptr) [[unlikely]] {
      fault = read_with_lone_backslashes(first, fault, point);
    }
    if (has_point && fault == nullptr) {
      ++next_;
      ++lines_;
      if (accept(point)) return true;
      continue;
    }
    const std::string_view text(begin, first_point({begin, end_}));
    next_ = text.end();
    lines_ = point.line + std::ranges::count(text, '\n');
    if (fault == nullptr) continue;
    report_.reject_with(point.line,
                        fmt::format("{}: {}", fault, in_quotes(text.substr(0, text.find_last_not_of("\r\n") + 1))));
  }
  return false;
}

[[gnu::always_inline]] inline bool PointScanner::accept(Point& point) {
  const RowPlacement placement = options_.place(point.time);
  if (placement == RowPlacement::wanted) [[likely]] {
    report_.missing += missing_;
    if (!bad_value_.empty()) report_.reject_with(point.line, bad_value_);
    return !point.fields.empty() || !point.bad_channels.empty();
  }
  if (placement == RowPlacement::unwanted) {
    report_.skipped += point.fields.size();
  } else {
    report_.reject(point.line, [&] { return options_.explain_refusal(point.time); });
  }
  return false;
}

[[gnu::always_inline]] inline std::string_view PointScanner::take_name() {
  const char* const first = next_;
  const char* next = first;
  while (true) {
    while (plain_letters[static_cast<unsigned char>(*next)]) ++next;
    if (*next == '=' || *next == ',' || *next == ' ' || *next == '\n') break;
    unusual_ = true;
    next += *next == '\\' && next[1] != '\n' && (next[1] != '\\' || backslashes_pair_) ? 2 : 1;
  }
  next_ = next;
  return {first, next};
}

const char* PointScanner::read_series(Point& point) {
  const char* const begin = next_;
  unusual_ = false;
  for (take_name(); *next_ == '='; take_name()) ++next_;
  const std::string_view measurement(begin, next_);
  if (measurement.empty()) return "the measurement is empty";
  tags_.clear();
  bool sorted = true;
  while (*next_ == ',') {
    ++next_;
    const std::string_view key = take_name();
    if (key.empty() || *next_ != '=') return "a tag is not key=value";
    ++next_;
    if (take_name().empty()) return "a tag has no value";
    if (*next_ == '=') return "a tag's value holds an = that is not escaped, or a backslash hides the space after it";
    sorted = sorted && (tags_.empty() || tags_.back().key < key);
    tags_.push_back({key, {key.begin(), next_}});
  }
  point.name = {begin, next_};
  if (*next_ != ' ') return "the line has no fields";
  while (*next_ == ' ') ++next_;
  if (!sorted || unusual_ || point.name.size() > limits::serial_bytes) [[unlikely]] {
    if (const char* fault = rebuild_name(measurement, point)) return fault;
  }
  point.serial = point.name;
  return serial_tag_.empty() && channel_tags_.empty() ? nullptr : name_by_tags(measurement, point);
}

const char* PointScanner::rebuild_name(std::string_view measurement, Point& point) {
  std::ranges::sort(tags_, {}, &Tag::key);
  if (std::ranges::adjacent_find(tags_, {}, &Tag::key) != tags_.end()) return "a tag is given twice";
  std::string& name = built_names_.emplace_front();
  name.reserve(point.name.size());
  name = measurement;
  for (const Tag& tag : tags_) name.append(1, ',').append(tag.whole);
  point.name = name;
  return unusual_ || name.size() > limits::serial_bytes ? check_name("serial", name) : nullptr;
}

std::string_view PointScanner::tag_value(std::string_view measurement, std::string_view key) {
  for (const Tag& tag : tags_) {
    if (unescaped(tag.key) == key) return unescaped(tag.whole.substr(tag.key.size() + 1));
  }
  return key == measurement_tag ? unescaped(measurement) : "";
}

const char* PointScanner::name_by_tags(std::string_view measurement, Point& point) {
  channel_start_.clear();
  const std::string_view serial = renames() ? tag_value(measurement, serial_tag_) : point.name;
  if (serial.empty() && options_.names_column(Role::serial))
    return fail(fmt::format("the line has no tag {}", in_quotes(serial_tag_)));
  if (serial.empty() && options_.serial.empty()) {
    if (!std::exchange(noticed_untagged_, true))
      report_.notice(
          fmt::format("lines without the tag {} have their whole name as the serial", in_quotes(serial_tag_)));
    return nullptr;
  }
  if (!serial.empty()) point.serial = serial;
  for (const std::string_view key : channel_tags_) channel_start_.add(tag_value(measurement, key));
  return nullptr;
}

const char* PointScanner::complete_channel(std::string_view& channel) {
  channel = unescaped(channel);
  if (!channel_start_.text().empty() && channel != flags_field)
    channel = built_names_.emplace_front(tagged_channel(channel_start_.text(), channel));
  return check_name("channel", channel);
}

std::string_view PointScanner::unescaped(std::string_view name) {
  if (name.find('\\') == std::string_view::npos) return name;
  return built_names_.emplace_front(without_line_escapes(name, backslashes_pair_));
}

const char* PointScanner::read_fields(Point& point) {
  while (true) {
    unusual_ = false;
    std::string_view channel = take_name();
    if (channel.empty() || *next_ != '=') return "a field is not key=value";
    ++next_;
    if (unusual_ || channel.size() > limits::sensor_name_bytes || !channel_start_.text().empty()) [[unlikely]] {
      if (const char* fault = complete_channel(channel)) return fault;
    }
    double value = 0;
    const char* stop = parse_short_decimal(next_, std::unreachable_sentinel, '.', value);
    if (stop != nullptr && *stop == 'i') ++stop;
    if (channel[0] == '_' && channel == flags_field) [[unlikely]] {
      if (const char* fault = read_flags(point)) return fault;
    } else if (stop != nullptr && ends_value(*stop) && !options_.marks_missing(value)) [[likely]] {
      next_ = stop;
      point.fields.push_back({channel, value});
    } else if (const char* fault = read_other_value(channel, point)) {
      return fault;
    }
    if (*next_ != ',') return nullptr;
    ++next_;
  }
}

const char* PointScanner::read_flags(Point& point) {
  const char* const first = next_;
  while (!ends_value(*next_)) ++next_;
  const std::string_view text = trimmed({first, next_}, "iu");
  const auto flags = whole_flags(text);
  point.flags = flags.value_or(0);
  return flags ? nullptr : fail(explain_flags(text));
}

const char* PointScanner::read_other_value(std::string_view channel, Point& point) {
  if (*next_ == '"') {
    const std::size_t size = string_size({next_, end_});
    if (size == 0 || size == std::string_view::npos)
      return fail(
          fmt::format("a string is not closed within {} bytes, or text follows it", limits::string_field_bytes));
    lines_ += std::count(next_, next_ + size, '\n');
    next_ += size;
    report_.notice(fmt::format("the field {} holds text, and is skipped", in_quotes(channel)));
    return nullptr;
  }
  const char* const first = next_;
  while (!ends_value(*next_)) ++next_;
  const std::string_view text(first, next_);
  if (text.empty()) return "a field has no value";
  if (text.find_first_of("\"\\") != std::string_view::npos) return "a field's value holds a quote or a backslash";
  const auto value = field_value(text);
  if (value ? options_.marks_missing(*value) : options_.marks_missing(text)) {
    ++missing_;
  } else if (value) {
    point.fields.push_back({channel, *value});
  } else {
    if (options_.replaces_span()) point.bad_channels.push_back(channel);
    if (bad_value_.empty())
      bad_value_ = explain_value(text.ends_with('i') || text.ends_with('u') ? text.substr(0, text.size() - 1) : text,
                                 channel, options_);
  }
  return nullptr;
}

const char* PointScanner::read_time(Point& point) {
  while (*next_ == ' ' || *next_ == '\r') ++next_;
  if (*next_ == '\n') {
    point.time = options_.now;
    return options_.live ? nullptr : "the line has no time";
  }
  next_ = parse_count(next_, end_, options_.epoch_unit != 0 ? options_.epoch_unit : 1, '.', point.time);
  if (next_ == nullptr) return "the time is not a whole number, or in this unit lies outside the years 1680 to 2259";
  while (*next_ == ' ' || *next_ == '\r' || *next_ == '\t') ++next_;
  if (*next_ != '\n') return "text follows the time";
  return options_.epoch_unit != 0 ? nullptr : infer_unit(point.time);
}

// The protocol's unit is the nanosecond, but a count that would then fall in January 1970 is in another.
const char* PointScanner::infer_unit(Nanos& time) {
  if (time >= plausible_epochs.to / 1000 || time <= -plausible_epochs.to / 1000) return nullptr;
  for (const TimeUnit& unit : epoch_units) {
    if (time < plausible_epochs.from / unit.length || time >= plausible_epochs.to / unit.length) continue;
    time *= unit.length;
    if (std::exchange(noticed_unit_, unit.length) != unit.length) {
      report_.notice(fmt::format("times are read as {} since 1970", unit.name));
    }
    return nullptr;
  }
  return fail(fmt::format("the time is no date from 1980 to 2099 in any unit: give its unit with {}",
                          options_.spelt(options_.live ? "precision" : "time_unit")));
}

const char* PointScanner::check_name(const char* what, std::string_view name) {
  const Status checked = options_.check_name(what, name);
  return checked ? nullptr : fail(checked.error().message);
}

const char* PointScanner::fail(std::string reason) { return (failure_ = std::move(reason)).c_str(); }

bool is_line_protocol(std::string_view head) {
  ReadOptions options;
  options.live = true;
  options.epoch_unit = 1;
  // So that a line whose values are all bad comes as a point too.
  options.replace = true;
  options.span = all_time;
  std::size_t size = 0;
  for (int points = 0; points < 20 && size < head.size();) {
    const std::string_view line = head.substr(size, first_point(head.substr(size)));
    points += line.size() > 2 && !line.starts_with('#') ? 1 : 0;
    size += line.size();
  }
  IngestReport report;
  PointScanner scanner(head.substr(0, size), options, report);
  std::uint64_t good = 0;
  std::uint64_t timed = 0;
  for (Point point; scanner.next(point); ++good) timed += point.time != 0 ? 1 : 0;
  // A preamble may have lines such as "Sample period=5", but none of them ends in a time.
  return good > 0 && (timed > 0 ? good * 4 >= report.rejected : report.rejected == 0);
}

std::size_t first_point(std::string_view text) { return std::min(point_size(text, true), text.size()); }

std::size_t whole_points(std::string_view text) {
  if (text.find('"') == std::string_view::npos) return text.rfind('\n') + 1;
  std::size_t whole = 0;
  for (std::size_t size = 0; (size = point_size(text.substr(whole), false)) != std::string_view::npos;) whole += size;
  return whole;
}

}  // namespace dendro
