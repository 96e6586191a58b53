#include "formats/output/msgpack_answer.h"

#include <msgpack/pack.hpp>

#include "base/bytes.h"
#include "formats/output/stats.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

class Packer {
 public:
  Packer(std::string& out, Nanos epoch_unit) : out_(out), epoch_unit_(epoch_unit), packer_(*this) {}

  // For the library.
  void write(const char* bytes, std::size_t size) {
    size == 1 ? out_.push_back(*bytes) : void(out_.append(bytes, size));
  }

  void array(std::size_t size) { packer_.pack_array(size); }
  void map(std::size_t size) { packer_.pack_map(size); }
  void count(std::uint64_t number) { packer_.pack_uint64(number); }
  Packer& text(std::string_view text) {
    packer_.pack_str(text.size()).pack_str_body(text.data(), text.size());
    return *this;
  }
  // The library would pack a whole double as an integer, and lose the sign of zero.
  void value(double number) {
    if (!std::isfinite(number)) return void(packer_.pack_nil());
    out_ += '\xcb';
    append_big_endian(out_, std::bit_cast<std::uint64_t>(number));
  }

  void time(Nanos time) {
    if (epoch_unit_ != 0) return length(time, epoch_unit_);
    const std::int64_t seconds = floor_div(time, nanos_per_second);
    const auto nanos = static_cast<std::uint64_t>(time - seconds * nanos_per_second);
    constexpr std::int8_t timestamp = -1;
    packer_.pack_ext(seconds >= 0 ? 8 : 12, timestamp);
    if (seconds < 0) append_big_endian(out_, static_cast<std::uint32_t>(nanos));
    append_big_endian(out_, (seconds >= 0 ? nanos << 34U : 0) | static_cast<std::uint64_t>(seconds));
  }
  void length(Nanos nanos, Nanos unit) {
    const Nanos whole = nanos / unit;
    if (nanos % unit == 0) return void(packer_.pack_int64(whole));
    value(static_cast<double>(whole) + static_cast<double>(nanos % unit) / static_cast<double>(unit));
  }

  // Opens a map that has `more` members after the name and the unit.
  void series(const SeriesName& name, std::string_view unit, std::uint32_t more) {
    const bool is_label = name.channel.empty();
    packer_.pack_map((is_label ? 2 : 3) + more);
    text(is_label ? "label" : "serial").text(name.serial);
    if (!is_label) text("channel").text(name.channel);
    text("unit");
    unit.empty() ? void(packer_.pack_nil()) : void(text(unit));
  }
  void document(std::size_t entries) {
    packer_.pack_map(1);
    text("series").array(entries);
  }

 private:
  std::string& out_;
  Nanos epoch_unit_;
  msgpack::packer<Packer> packer_;
};

Status pack_rows(const QueryPiece& piece, std::span<const Stat> stats, Packer& out) {
  for (std::size_t i = 0; i < piece.buckets.size(); ++i) {
    const Bucket& bucket = piece.buckets[i];
    const Detail* detail = piece.details.empty() ? nullptr : &piece.details[i];
    out.array(1 + stats.size());
    out.time(bucket.start);
    for (const Stat stat : stats) {
      if (stat == Stat::count) {
        out.count(bucket.summary.count);
      } else {
        is_time(stat) ? out.time(time_of(stat, *detail)) : out.value(value_of(stat, bucket.summary, detail));
      }
    }
  }
  if (piece.chunk.empty()) return ok;
  thread_local Readings readings;
  TRY(unpack_chunk(piece.chunk, readings, limits::slice_readings));
  for (std::size_t i = 0; i < readings.size(); ++i) {
    out.array(3);
    out.time(readings.times[i]);
    out.value(readings.values[i]);
    out.count(readings.flags[i]);
  }
  return ok;
}

}  // namespace

Status pack_passage(const Passage& passage, const PrintOptions& options, std::string& out) {
  const auto& parts = passage.parts;
  const auto begins_entry = [&](std::size_t i) {
    return i == 0 || parts[i].piece.series != parts[i - 1].piece.series ||
           parts[i].piece.unit != parts[i - 1].piece.unit;
  };
  std::vector<std::size_t> rows;  // Of each entry.
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (begins_entry(i)) rows.push_back(0);
    rows.back() += rows_in(parts[i].piece);
  }
  Packer packer(out, options.epoch_unit);
  packer.document(rows.size());
  for (std::size_t i = 0, entry = 0; i < parts.size(); ++i) {
    if (begins_entry(i)) {
      packer.series(parts[i].piece.series, parts[i].piece.unit, 2);
      const std::vector<std::string_view> columns = column_names(options.stats);
      packer.text("columns").array(columns.size());
      for (const std::string_view column : columns) packer.text(column);
      packer.text("rows").array(rows[entry++]);
    }
    TRY(pack_rows(parts[i].piece, options.stats, packer));
  }
  return ok;
}

std::string pack_list_opening(std::size_t items) {
  std::string out;
  Packer(out, 0).array(items);
  return out;
}

std::string pack_series(std::span<const SeriesInfo> series, Nanos epoch_unit) {
  std::string out;
  Packer packer(out, epoch_unit);
  for (const SeriesInfo& info : series) {
    packer.series(info.series, info.unit, info.tags.empty() ? 4 : 5);
    packer.text("interval").length(info.interval, nanos_per_second);
    packer.text("first").time(info.first);
    packer.text("last").time(info.last);
    packer.text("count").count(info.count);
    if (!info.tags.empty()) packer.text("tags").map(info.tags.size());
    for (const auto& [key, value] : info.tags) packer.text(key).text(value);
  }
  return out;
}

std::string pack_tags(std::span<const TagCount> tags) {
  std::string out;
  Packer packer(out, 0);
  for (const TagCount& tag : tags) {
    packer.map(3);
    packer.text("key").text(tag.key).text("value").text(tag.value).text("series").count(tag.series);
  }
  return out;
}

std::string pack_latest(std::span<const LatestReading> readings, Nanos epoch_unit) {
  std::string out;
  Packer packer(out, epoch_unit);
  for (const LatestReading& reading : readings) {
    packer.series(reading.piece->series, reading.piece->unit, reading.piece->company.empty() ? 3 : 4);
    if (!reading.piece->company.empty()) packer.text("company").text(reading.piece->company);
    packer.text("time").time(reading.time);
    packer.text("value").value(reading.value);
    packer.text("flags").count(reading.flags);
  }
  return out;
}

}  // namespace dendro
