#include "formats/input/json/records.h"

#include <algorithm>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/text/json_cursor.h"

namespace dendro {
namespace {

constexpr std::string_view json_blanks = " \t\r\n";

std::string_view after_any(std::string_view text, std::string_view letters = json_blanks) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

std::string_view start_of(std::string_view head) { return after_any(without_byte_order_mark(head)); }

// It may also be true of one whose strings hold brackets.
bool may_be_nested(std::string_view record) {
  return !record.starts_with('{') || record.find('{', 1) != std::string_view::npos ||
         record.find('[') != std::string_view::npos;
}

// The length of `{"series": [` at the start of `text`, or zero.
std::size_t answer_opening(std::string_view text) {
  std::string_view rest = text;
  for (const std::string_view token : {"{", "\"series\"", ":", "["}) {
    rest = after_any(rest);
    if (!rest.starts_with(token)) return 0;
    rest.remove_prefix(token.size());
  }
  // Other JSON may have such a key too.
  const std::string_view first = rest.substr(0, 4 * limits::kib);
  const bool is_answer = after_any(rest).starts_with(']') || first.find(R"("rows")") != std::string_view::npos ||
                         first.find(R"("serial")") != std::string_view::npos;
  return is_answer ? text.size() - rest.size() : 0;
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
  if (head[0] == '[') return second.starts_with('{') || second.starts_with(']') || second.starts_with('[');
  return head[0] == '{' && second.starts_with('"') && !is_json_lines(head);
}

bool has_nested_lines(std::string_view head) {
  head = start_of(head);
  if (SenmlPack::begins_with(head.substr(0, head.find('\n')))) return true;
  for (std::string_view line; !head.empty(); head.remove_prefix(std::min(line.size() + 1, head.size()))) {
    line = head.substr(0, head.find('\n'));
    const std::string_view record = trimmed(line, json_blanks);
    if (record.empty() || !may_be_nested(record)) continue;
    for (JsonItems items(record); const auto item = items.next();) {
      if (item->is_nested() || looks_like_time(item->key)) return true;
    }
  }
  return false;
}

void JsonRecords::feed(std::string_view text) {
  if (lines_out_ == 0 && text_.empty()) text = without_byte_order_mark(text);
  fed_.append(text);
}

Status JsonRecords::take(std::string& out, std::size_t enough, Supply supply) {
  while (out.size() < enough) {
    if (unnester_.has_more()) {
      TRY(emit_unnested(out));
      continue;
    }
    if (!fed_.empty()) text_.erase(0, std::exchange(next_, 0)).append(std::exchange(fed_, {}));
    // With this much in view, no opening is cut in two, and a series of a usual size can be surveyed.
    if (supply == Supply::flowing && text_.size() - next_ <= limits::row_bytes) return ok;
    const std::string_view rest = std::string_view(text_).substr(next_);
    const std::size_t gap = rest.size() - after_any(rest, ", \t\r\n").size();
    if (gap > 0) {
      advance(gap, place_);
      continue;
    }
    if (rest.empty() && place_ == Place::top) return ok;
    TRY_ASSIGN(const bool stepped, rest.empty() ? Result<bool>(false) : step(out, supply));
    if (stepped) continue;
    const bool is_document = place_ <= Place::records && source_ != Source::lines && !options_.records;
    const std::size_t limit = is_document ? options_.whole_input_limit() : limits::row_bytes;
    if (rest.size() > limit)
      return error(Errc::too_large, "the value at line {} is longer than {} bytes", line_, limit);
    return supply == Supply::ended ? Status(malformed("it is cut short")) : ok;
  }
  return ok;
}

Result<bool> JsonRecords::step(std::string& out, Supply supply) {
  const std::string_view rest = std::string_view(text_).substr(next_, limits::row_bytes);
  switch (place_) {
    case Place::top:
      if (source_ == Source::lines) return step_over_record(out, supply);
      begins_array_ = rest[0] == '[';
      if (begins_array_) return advance(1, Place::records);
      if (rest[0] != '{') return malformed("an array or an object must come");
      if (const std::size_t size = source_ == Source::xml ? 0 : answer_opening(rest))
        return advance(size, Place::series);
      return step_over_record(out, supply);
    case Place::records:
      return rest[0] == ']' ? advance(1, Place::top) : step_over_record(out, supply);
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
      break;
  }
  if (rest[0] == ']') return advance(1, Place::entry);
  const std::size_t size = json_value_size(rest);
  if (size == std::string_view::npos) return false;
  emit_row(rest.substr(0, size), out);
  return advance(size, place_);
}

Result<bool> JsonRecords::step_over_record(std::string& out, Supply supply) {
  const std::string_view rest = std::string_view(text_).substr(next_);
  // A long document is searched for its end each time that it has doubled.
  if (supply == Supply::flowing && rest.size() < std::min(2 * looked_at_, options_.whole_input_limit())) return false;
  std::size_t size = source_ == Source::lines ? rest.find('\n') : json_value_size(rest);
  if (source_ == Source::lines && supply == Supply::ended && !options_.growing) size = std::min(size, rest.size());
  if (source_ == Source::lines && supply == Supply::ended && size > rest.size()) return advance(rest.size(), place_);
  looked_at_ = size == std::string_view::npos ? rest.size() : 0;
  if (size == std::string_view::npos) return false;
  unnested_end_ = next_ + size;
  if (const Status begun = begin_record(trimmed(rest.substr(0, size), json_blanks), out); !begun)
    return error(begun.error().code, "line {}: {}", line_, begun.error().message);
  return unnester_.has_more() || advance(size, place_);
}

Status JsonRecords::begin_record(std::string_view record, std::string& out) {
  const bool is_first = std::exchange(begins_array_, false) || lines_out_ == 0;
  if (options_.records || json_value_size(record) != record.size()) {
    emit(record, out);
    return ok;
  }
  if (is_first) senml_ = SenmlPack::begins_with(record) ? std::optional(SenmlPack()) : std::nullopt;
  if (senml_) {
    TRY_ASSIGN(const std::string resolved, senml_->resolve(record, options_));
    without_numbers_ += resolved.empty() ? 1 : 0;
    if (!resolved.empty()) emit(resolved, out);
  } else if (!may_be_nested(record) && source_ != Source::xml &&
             !looks_like_time(JsonItems(record).next().value_or(JsonItem()).key)) {
    emit(record, out);
  } else {
    TRY_ASSIGN(auto uplink, payload_of_uplink(record, options_));
    uplink_ = std::move(uplink).value_or(" ");
    without_numbers_ += uplink_.empty() ? 1 : 0;
    const bool is_alone =
        place_ == Place::top && lines_out_ == 0 && after_any(std::string_view(text_).substr(unnested_end_)).empty();
    if (!uplink_.empty()) unnester_.begin(uplink_ == " " ? record : uplink_, !is_alone || uplink_ != " ");
  }
  return ok;
}

Status JsonRecords::emit_unnested(std::string& out) {
  const char* place = nullptr;
  const auto record = unnester_.next(place);
  if (!record) return error(record.error().code, "line {}: {}", line_, record.error().message);
  const char* const reached = text_.data() + next_;
  const bool lies_ahead = *record && uplink_ == " " && place > reached;
  advance(!*record ? unnested_end_ - next_ : lies_ahead ? static_cast<std::size_t>(place - reached) : 0, place_);
  if (*record) emit(**record, out);
  return ok;
}

std::vector<std::string> JsonRecords::notices() const {
  std::vector<std::string> notices;
  if (renumbered_) notices.emplace_back("records that share a line count as a line each");
  if (without_numbers_ > 0)
    notices.push_back(fmt::format("{} records hold no readings, and are left out", without_numbers_));
  if (const std::string& key = unnester_.untimed_example(); !key.empty())
    notices.push_back(
        fmt::format("numbers around the records, such as {}, have no time and are left out", in_quotes(key)));
  return notices;
}

// A series that is in view as a whole may have its members in any order.
void JsonRecords::survey_entry(std::string_view rest) {
  members_.clear();
  columns_ = {R"("time")", R"("value")", R"("flags")"};
  rows_seen_ = false;
  const std::size_t size = json_value_size(rest);
  surveyed_ = size != std::string_view::npos;
  for (JsonItems items(surveyed_ ? rest.substr(0, size) : ""); const auto item = items.next();)
    note_member({item->key.data() - 1, item->key.size() + 2}, item->value);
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
  constexpr std::size_t name_bytes = 8 * limits::serial_bytes;  // Enough for any name, however it is escaped.
  constexpr std::size_t columns_max = 16;
  if (key == R"("columns")") {
    columns_.clear();
    for (JsonItems names(value); const auto name = names.next();) {
      if (columns_.size() < columns_max) columns_.emplace_back(name->value.substr(0, name_bytes));
    }
    return true;
  }
  if (key != R"("serial")" && key != R"("channel")" && key != R"("unit")") return false;
  if (members_.size() < 3 * name_bytes) members_.append(key).append(":").append(value.substr(0, name_bytes)) += ',';
  return true;
}

void JsonRecords::emit_row(std::string_view row, std::string& out) {
  record_.assign("{").append(members_);
  std::size_t items = 0;
  for (JsonItems cells(row); const auto cell = cells.next(); ++items) {
    if (items < columns_.size()) record_.append(columns_[items]).append(":").append(cell->value) += ',';
  }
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
