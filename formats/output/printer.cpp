#include "formats/output/printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/limits_input.h"
#include "formats/output/msgpack_answer.h"
#include "formats/output/stats.h"
#include "formats/text/csv_text.h"
#include "formats/text/json_writer.h"
#include "formats/text/time_text.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

// Writes rows straight into a string. Each row is a prefix, a time, numbers and a suffix.
class RowWriter {
 public:
  // Overwrites `out`, which is cut to size when the writer goes.
  RowWriter(std::string& out, Format format, Nanos epoch_unit)
      : out_(out), json_(format == Format::json), quote_times_(json_ && epoch_unit == 0), times_(epoch_unit) {}
  RowWriter(const RowWriter&) = delete;
  RowWriter& operator=(const RowWriter&) = delete;
  ~RowWriter() { out_.resize(size_); }

  void text(std::string_view text) { size_ += text.copy(room(text.size()), text.size()); }

  // Before each list of rows.
  void begin_rows(const SeriesName& series) {
    prefix_ =
        json_ ? ",[" : csv_cell(series.serial) + ',' + (series.channel.empty() ? "" : csv_cell(series.channel) + ',');
    prefix_size_ = prefix_.size();
    prefix_.resize(std::max(prefix_size_, short_text));
    skipped_ = json_ ? 1 : 0;
  }

  void rows(const Readings& readings) {
    table(readings.size(), 3, [&](std::size_t column, std::size_t first, std::span<CellText> cells) {
      if (column == 1) return values_[0].print({&readings.values[first], cells.size()}, cells);
      for (CellText& cell : cells) {
        char* const out = cell.text.data();
        cell.end_at(column == 0 ? print_time(out, readings.times[first++]) : print_flags(out, readings.flags[first++]));
      }
    });
  }

  void rows(std::span<const Bucket> buckets, std::span<const Detail> details, std::span<const Stat> stats) {
    table(buckets.size(), 1 + stats.size(), [&](std::size_t column, std::size_t first, std::span<CellText> cells) {
      if (column > 0) {
        return print_stat(stats[column - 1], &buckets[first], details.empty() ? nullptr : &details[first], cells);
      }
      for (CellText& cell : cells) cell.end_at(print_time(cell.text.data(), buckets[first++].start));
    });
  }

 private:
  static constexpr std::size_t short_text = 32;  // Copied whole, which is faster than by its length. No cell is longer.
  static constexpr std::size_t rows_at_once = ValuePrinter::values_at_once;

  char* room(std::size_t size) {
    if (out_.size() < size_ + size) out_.resize(size_ + size + std::min<std::size_t>(size_, 64 * limits::kib));
    return out_.data() + size_;
  }

  // Prints some rows column by column, and then joins them. In place, each cell would wait for the length of the last.
  template <class PrintColumn>
  void table(std::size_t rows, std::size_t columns, PrintColumn print) {
    thread_local std::vector<CellText> cells;
    cells.resize(std::max(cells.size(), rows_at_once * columns));
    for (std::size_t first = 0; first < rows; first += rows_at_once) {
      const std::size_t count = std::min(rows_at_once, rows - first);
      for (std::size_t column = 0; column < columns; ++column)
        print(column, first, {&cells[column * rows_at_once], count});
      join(cells.data(), count, columns);
    }
  }

  void join(const CellText* cells, std::size_t rows, std::size_t columns) {
    char* next = room(rows * (prefix_.size() + columns * (short_text + 1)));
    const std::string_view prefix(prefix_.data(), prefix_size_);
    const char row_end = json_ ? ']' : '\n';
    std::size_t skipped = std::exchange(skipped_, 0);
    for (std::size_t row = 0; row < rows; ++row, skipped = 0) {
      if (prefix.size() <= short_text && skipped == 0) {
        std::memcpy(next, prefix.data(), short_text);
      } else {
        prefix.copy(next, prefix.size(), skipped);
      }
      next += prefix.size() - skipped;
      for (std::size_t column = 0; column < columns; ++column) {
        const CellText& cell = cells[column * rows_at_once + row];
        const std::size_t size = cell.size;
        std::memcpy(next, cell.text.data(), short_text);
        next += size;
        *next++ = ',';
      }
      next[-1] = row_end;
    }
    size_ = static_cast<std::size_t>(next - out_.data());
  }

  static char* print_flags(char* out, std::uint32_t flags) {
    *out = '0';
    return flags == 0 ? out + 1 : std::to_chars(out, out + 10, flags).ptr;
  }

  char* print_time(char* out, Nanos time) {
    if (!quote_times_) return times_.print(out, time);
    *out = '"';
    out = times_.print(out + 1, time);
    *out = '"';
    return out + 1;
  }

  void print_stat(Stat stat, const Bucket* buckets, const Detail* details, std::span<CellText> cells) {
    if (stat == Stat::count || is_time(stat)) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        char* const out = cells[i].text.data();
        cells[i].end_at(is_time(stat) ? print_time(out, time_of(stat, details[i]))
                                      : std::to_chars(out, out + short_text, buckets[i].summary.count).ptr);
      }
      return;
    }
    std::array<double, rows_at_once> values{};
    for (std::size_t i = 0; i < cells.size(); ++i)
      values[i] = value_of(stat, buckets[i].summary, details == nullptr ? nullptr : &details[i]);
    values_[static_cast<std::size_t>(stat)].print({values.data(), cells.size()}, cells);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!std::isfinite(values[i])) cells[i].end_at(std::copy_n("null", json_ ? 4 : 0, cells[i].text.data()));
    }
  }

  std::string& out_;
  std::size_t size_ = 0;
  bool json_;
  bool quote_times_;
  TimePrinter times_;
  std::array<ValuePrinter, stat_names.size()> values_;
  std::string prefix_;
  std::size_t prefix_size_ = 0;
  std::size_t skipped_ = 0;  // Of the prefix: the first row of a JSON list has no comma before it.
};

void write_series(JsonWriter& json, const SeriesName& series, std::string_view unit) {
  if (series.channel.empty()) {
    json.member("label", series.serial);
  } else {
    json.member("serial", series.serial).member("channel", series.channel);
  }
  json.key("unit").text_or_null(unit);
}

std::string time_cell(Nanos time, const PrintOptions& options) {
  std::array<char, TimePrinter::room> room{};
  return {room.data(), TimePrinter(options.epoch_unit).print(room.data(), time)};
}

void write_time(JsonWriter& json, Nanos time, const PrintOptions& options) {
  const std::string text = time_cell(time, options);
  options.epoch_unit == 0 ? json.value(text) : json.raw(text);
}

std::string value_cell(double value) {
  std::array<char, ValuePrinter::room> room{};
  return {room.data(), ValuePrinter().print(room.data(), value)};
}

std::vector<std::string> data_keys(std::string_view company, const SeriesName& series, const DayHeader& header) {
  std::vector<std::string> keys;
  for (const Bucket& hour : header.hours) keys.push_back(data_key_name(company, series, header.interval, hour.start));
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

struct HeaderValue {
  std::uint32_t format = 1;
  DayHeader header;
  std::vector<std::string> keys;
  DENDRO_FIELDS(format, header.unit, header.interval, header.first, header.last, header.hours, keys)
};

}  // namespace

std::size_t rows_in(const QueryPiece& piece) {
  return piece.chunk.empty() ? piece.buckets.size() : chunk_count(piece.chunk);
}

std::vector<std::string_view> column_names(std::span<const Stat> stats) {
  if (stats.empty()) return {"time", "value", "flags"};
  std::vector<std::string_view> names{"time"};
  for (const Stat stat : stats) names.push_back(stat_names[static_cast<std::size_t>(stat)]);
  return names;
}

std::string ReadingsPrinter::opening() const {
  if (options_.format == Format::csv) {
    return fmt::format("{},{}\n", options_.labelled ? "label" : "serial,channel",
                       fmt::join(column_names(options_.stats), ","));
  }
  std::string out;
  if (options_.format == Format::json) JsonWriter(out).open_object().key("series").open_array();
  return out;
}

std::string ReadingsPrinter::closing() const {
  if (options_.format == Format::msgpack && !entry_) return "\x81\xa6series\x90";  // {"series": []}
  if (options_.format != Format::json) return {};
  std::string out;
  JsonWriter json(out);
  if (entry_) json.close_array().close_object();
  json.close_array().close_object().end_line();
  return out;
}

std::string ReadingsPrinter::lead_of(const QueryPiece& piece) {
  if (options_.format == Format::csv) return {};
  if (entry_ && entry_->first == piece.series && entry_->second == piece.unit) return ",";
  std::string out;
  JsonWriter json(out);
  if (entry_) json.close_array().close_object();
  entry_.emplace(piece.series, piece.unit);
  write_series(json.open_object(), piece.series, piece.unit);
  json.key("columns").array_of(column_names(options_.stats)).key("rows").open_array();
  return out;
}

std::vector<Passage> ReadingsPrinter::divide(std::vector<QueryPiece> pieces) {
  std::vector<Passage> passages;
  // Text flows best in small steps, but each passage of msgpack is a document for the client to join.
  const std::size_t rows_max = limits::printed_readings / (options_.format == Format::msgpack ? 1 : 4);
  const auto close = [&] {
    if (!open_.parts.empty()) passages.push_back(std::exchange(open_, {}));
  };
  for (QueryPiece& piece : pieces) {
    const std::size_t more = rows_in(piece);
    if (open_.rows + more > rows_max) close();
    open_.rows += more;
    std::string lead = lead_of(piece);
    open_.parts.push_back({std::move(piece), std::move(lead)});
  }
  if (pieces.empty() || options_.format != Format::msgpack) close();
  return passages;
}

Status ReadingsPrinter::print(const Passage& passage, std::string& out) const {
  if (options_.format == Format::msgpack) return pack_passage(passage, options_, out.erase());
  RowWriter writer(out, *options_.format, options_.epoch_unit);
  thread_local Readings readings;
  for (const auto& [piece, lead] : passage.parts) {
    writer.text(lead);
    writer.begin_rows(piece.series);
    if (piece.chunk.empty()) {
      writer.rows(piece.buckets, piece.details, options_.stats);
    } else {
      TRY(unpack_chunk(piece.chunk, readings, limits::slice_readings));
      writer.rows(readings);
    }
  }
  return ok;
}

std::string ListPrinter::opening() const {
  if (options_.format == Format::msgpack) return pack_list_opening(items_);
  return std::string(options_.format == Format::csv ? csv_header_ : "[");
}

std::string ListPrinter::begin_page(std::size_t items, std::string_view csv_header) {
  csv_header_ = csv_header;
  const bool follows = std::exchange(items_, items_ + items) > 0 && items > 0;
  return follows && options_.format == Format::json ? "," : "";
}

Result<std::string> ListPrinter::print(std::span<const SeriesInfo> series) {
  std::string out = begin_page(series.size(), "serial,channel,unit,interval,first,last,count\n");
  if (options_.format == Format::msgpack) return pack_series(series, options_.epoch_unit);
  if (options_.format == Format::csv) {
    for (const SeriesInfo& info : series) {
      out += fmt::format("{},{},{},{},{},{},{}\n", csv_cell(info.series.serial), csv_cell(info.series.channel),
                         csv_cell(info.unit), seconds_text(info.interval), time_cell(info.first, options_),
                         time_cell(info.last, options_), info.count);
    }
    return out;
  }
  JsonWriter json(out);
  for (const SeriesInfo& info : series) {
    write_series(json.open_object(), info.series, info.unit);
    json.key("interval").raw(seconds_text(info.interval));
    write_time(json.key("first"), info.first, options_);
    write_time(json.key("last"), info.last, options_);
    json.member("count", info.count);
    if (!info.tags.empty()) {
      json.key("tags").open_object();
      for (const auto& [key, value] : info.tags) json.member(key, value);
      json.close_object();
    }
    json.close_object();
  }
  return out;
}

Result<std::string> ListPrinter::print(std::span<const TagCount> tags) {
  std::string out = begin_page(tags.size(), "key,value,series\n");
  if (options_.format == Format::msgpack) return pack_tags(tags);
  if (options_.format == Format::csv) {
    for (const auto& [key, value, series] : tags)
      out += fmt::format("{},{},{}\n", csv_cell(key), csv_cell(value), series);
    return out;
  }
  JsonWriter json(out);
  for (const auto& [key, value, series] : tags)
    json.open_object().member("key", key).member("value", value).member("series", series).close_object();
  return out;
}

Result<std::string> ListPrinter::print(std::span<const QueryPiece> pieces) {
  std::vector<LatestReading> all;
  Readings some;
  for (const QueryPiece& piece : pieces) {
    TRY(unpack_chunk(piece.chunk, some));
    for (std::size_t i = 0; i < some.size(); ++i) all.push_back({&piece, some.times[i], some.values[i], some.flags[i]});
  }
  std::string out = begin_page(all.size(), options_.of_companies ? "company,serial,channel,time,value,flags\n"
                                                                 : "serial,channel,time,value,flags\n");
  if (options_.format == Format::msgpack) return pack_latest(all, options_.epoch_unit);
  if (options_.format == Format::csv) {
    for (const auto& [piece, time, value, flags] : all) {
      if (options_.of_companies) out += csv_cell(piece->company) + ',';
      out += fmt::format("{},{},{},{},{}\n", csv_cell(piece->series.serial), csv_cell(piece->series.channel),
                         time_cell(time, options_), value_cell(value), flags);
    }
    return out;
  }
  JsonWriter json(out);
  for (const auto& [piece, time, value, flags] : all) {
    json.open_object();
    if (options_.of_companies) json.member("company", piece->company);
    write_series(json, piece->series, piece->unit);
    write_time(json.key("time"), time, options_);
    json.key("value").raw(value_cell(value)).member("flags", flags).close_object();
  }
  return out;
}

std::string encode_day_header(std::string_view company, const SeriesName& series, const DayHeader& header) {
  return encode(HeaderValue{.header = header, .keys = data_keys(company, series, header)});
}

std::string day_header_json(std::string_view company, const SeriesName& series, const DayHeader& header) {
  constexpr std::array stats{Stat::count, Stat::min, Stat::max, Stat::sum};
  std::uint64_t count = 0;
  for (const Bucket& hour : header.hours) count += hour.summary.count;
  std::string hours;
  {
    RowWriter writer(hours, Format::json, 0);
    writer.begin_rows(series);
    writer.rows(header.hours, {}, stats);
  }
  return json_object([&](JsonWriter& json) {
           write_series(json, series, header.unit);
           json.key("interval").raw(seconds_text(header.interval));
           json.member("first", time_text(header.first)).member("last", time_text(header.last)).member("count", count);
           json.key("keys").array_of(data_keys(company, series, header)).key("columns").array_of(column_names(stats));
           json.key("hours").open_array().raw(hours).close_array();
         }) +
         '\n';
}

std::string readings_json(const Readings& readings, std::size_t begin, std::size_t end) {
  Readings part;
  for (std::size_t i = begin; i < end; ++i) part.push_back(readings.times[i], readings.values[i], readings.flags[i]);
  std::string out;
  {
    RowWriter writer(out, Format::json, 0);
    writer.text(begin == 0 ? "[" : ",");
    writer.begin_rows({});
    writer.rows(part);
    if (end == readings.size()) writer.text("]\n");
  }
  return out;
}

}  // namespace dendro
