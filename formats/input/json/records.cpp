#include "formats/input/json/records.h"

#include <algorithm>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/text/json_cursor.h"

namespace dendro {
namespace {

constexpr std::string_view json_blanks = " \t\r\n";

std::string_view after_any(std::string_view text, std::string_view letters = json_blanks) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

std::string_view start_of(std::string_view head) { return after_any(without_byte_order_mark(head)); }

// Visits the items of a whole array, or the keys and values of a whole object in turn.
template <class Visit>
void for_each_item(std::string_view whole, Visit visit) {
  for (whole.remove_prefix(1);;) {
    whole = after_any(whole, ",: \t\r\n");
    const std::size_t size = json_value_size(whole);
    if (size >= whole.size()) return;
    visit(whole.substr(0, size));
    whole.remove_prefix(size);
  }
}

// The length of `{"series": [` at the start of `text`, or zero.
std::size_t answer_opening(std::string_view text) {
  std::string_view rest = text;
  for (const std::string_view token : {"{", "\"series\"", ":", "["}) {
    rest = after_any(rest);
    if (!rest.starts_with(token)) return 0;
    rest.remove_prefix(token.size());
  }
  return text.size() - rest.size();
}

}  // namespace

bool is_json_lines(std::string_view head) {
  head = start_of(head);
  if (!head.starts_with('{') || answer_opening(head) > 0) return false;
  for (int lines = 0; lines < 2 && head.starts_with('{'); ++lines) {  // The first may be damaged.
    const std::string_view line = head.substr(0, head.find('\n'));
    if (json_value_size(line) == line.find_last_not_of(json_blanks) + 1) return true;
    head = after_any(head.substr(line.size()));
  }
  return false;
}

bool is_json_document(std::string_view head) {
  head = start_of(head);
  if (head.empty()) return false;
  const std::string_view second = after_any(head.substr(1));
  if (head[0] == '[') return second.starts_with('{') || second.starts_with(']');
  return head[0] == '{' && second.starts_with('"') && !is_json_lines(head);
}

void JsonRecords::feed(std::string_view text) {
  if (lines_out_ == 0 && text_.empty()) text = without_byte_order_mark(text);
  text_.erase(0, std::exchange(next_, 0)).append(text);
}

Status JsonRecords::take(std::string& out, std::size_t enough, bool all_fed) {
  while (out.size() < enough) {
    // With this much in view, no opening is cut in two, and a series of a usual size can be surveyed.
    if (!all_fed && text_.size() - next_ <= limits::row_bytes) return ok;
    const std::string_view rest = std::string_view(text_).substr(next_);
    const std::size_t gap = rest.size() - after_any(rest, ", \t\r\n").size();
    if (gap > 0) {
      advance(gap, place_);
      continue;
    }
    if (rest.empty() && place_ == Place::top) return ok;
    TRY_ASSIGN(const bool stepped, rest.empty() ? Result<bool>(false) : step(out));
    if (stepped) continue;
    if (rest.size() <= limits::row_bytes) return malformed("it is cut short");
    return error(Errc::too_large, "the JSON value at line {} is longer than {} bytes", line_, limits::row_bytes);
  }
  return ok;
}

Result<bool> JsonRecords::step(std::string& out) {
  const std::string_view rest = std::string_view(text_).substr(next_, limits::row_bytes);
  switch (place_) {
    case Place::top:
      if (rest[0] == '[') return advance(1, Place::records);
      if (rest[0] != '{') return malformed("an array or an object must come");
      if (const std::size_t size = answer_opening(rest)) return advance(size, Place::series);
      break;
    case Place::records:
      if (rest[0] == ']') return advance(1, Place::top);
      break;
    case Place::answer:
      if (rest[0] != '}') return malformed("nothing may follow the series");
      return advance(1, Place::top);
    case Place::series:
      if (rest[0] == ']') return advance(1, Place::answer);
      if (rest[0] != '{') return malformed("a series must be an object");
      survey_entry(rest);
      return advance(1, Place::entry);
    case Place::entry:
      return rest[0] == '}' ? advance(1, Place::series) : step_in_entry(rest);
    case Place::rows:
      if (rest[0] == ']') return advance(1, Place::entry);
      break;
  }
  const std::size_t size = json_value_size(rest);
  if (size == std::string_view::npos) return false;
  place_ == Place::rows ? emit_row(rest.substr(0, size), out) : emit(rest.substr(0, size), out);
  return advance(size, place_);
}

// A series that is in view as a whole may have its members in any order.
void JsonRecords::survey_entry(std::string_view rest) {
  members_.clear();
  columns_ = {R"("time")", R"("value")", R"("flags")"};
  rows_seen_ = false;
  const std::size_t size = json_value_size(rest);
  surveyed_ = size != std::string_view::npos;
  if (!surveyed_) return;
  std::string_view key;
  for_each_item(rest.substr(0, size), [&](std::string_view item) {
    if (key.empty()) {
      key = item;
    } else {
      note_member(std::exchange(key, {}), item);
    }
  });
}

Result<bool> JsonRecords::step_in_entry(std::string_view rest) {
  const std::size_t key_size = json_value_size(rest);
  if (key_size == std::string_view::npos) return false;
  const std::string_view key = rest.substr(0, key_size);
  const std::string_view value = after_any(rest.substr(key_size), ": \t\r\n");
  const std::size_t before = rest.size() - value.size();
  if (key == R"("rows")" && value.starts_with('[')) {
    rows_seen_ = true;
    return advance(before + 1, Place::rows);
  }
  const std::size_t size = json_value_size(value);
  if (size == std::string_view::npos) return false;
  if (!surveyed_ && note_member(key, value.substr(0, size)) && rows_seen_) {
    return malformed("in a series this long, the rows must come last");
  }
  return advance(before + size, Place::entry);
}

bool JsonRecords::note_member(std::string_view key, std::string_view value) {
  constexpr std::size_t name_bytes = 8 * limits::sensor_name_bytes;  // Enough for any name, however it is escaped.
  constexpr std::size_t columns_max = 16;
  if (key == R"("columns")") {
    columns_.clear();
    for_each_item(value, [&](std::string_view name) {
      if (columns_.size() < columns_max) columns_.emplace_back(name.substr(0, name_bytes));
    });
    return true;
  }
  if (key != R"("serial")" && key != R"("channel")" && key != R"("unit")") return false;
  if (members_.size() < 3 * name_bytes) members_.append(key).append(":").append(value.substr(0, name_bytes)) += ',';
  return true;
}

void JsonRecords::emit_row(std::string_view row, std::string& out) {
  record_.assign("{").append(members_);
  std::size_t items = 0;
  for_each_item(row, [&](std::string_view item) {
    if (items < columns_.size()) record_.append(columns_[items]).append(":").append(item) += ',';
    ++items;
  });
  record_.back() = '}';
  emit(row[0] == '[' && items == columns_.size() ? record_ : row, out);
}

void JsonRecords::emit(std::string_view record, std::string& out) {
  renumbered_ = renumbered_ || lines_out_ >= line_;
  // A gap of any length would take any amount of memory.
  for (std::size_t room = limits::row_bytes; lines_out_ + 1 < line_ && room > 0; --room, ++lines_out_) out += '\n';
  const auto begin = static_cast<std::ptrdiff_t>(out.size());
  out.append(record);
  std::replace(out.begin() + begin, out.end(), '\n', ' ');
  out += '\n';
  ++lines_out_;
}

bool JsonRecords::advance(std::size_t size, Place place) {
  line_ += std::ranges::count(std::string_view(text_).substr(next_, size), '\n');
  next_ += size;
  place_ = place;
  return true;
}

Error JsonRecords::malformed(std::string_view what) const {
  return error(Errc::invalid, "the JSON is malformed at line {}, {}: {}", line_,
               in_quotes(std::string_view(text_).substr(next_, 40)), what);
}

}  // namespace dendro
