#include "formats/input/shipment.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/hash.h"
#include "base/limits_http.h"
#include "base/limits_input.h"
#include "base/text.h"
#include "formats/text/time_text.h"
#include "storage/sensor/chunk.h"
#include "storage/sensor/sequence.h"

namespace dendro {
namespace {

constexpr std::uint32_t packed_format = 1;

struct PackedBody {
  std::uint32_t format = 0;
  std::vector<Delivery> deliveries;
  std::vector<std::pair<std::uint32_t, TimeSpan>> replaced;
  std::vector<Erasure> erasures;
  std::vector<std::uint32_t> provisional;
  std::vector<std::pair<std::uint32_t, std::string>> line_names;
  DENDRO_FIELDS(format, deliveries, replaced, erasures, since<2>(provisional), since<2>(line_names))
};

struct PackedReport {
  std::uint32_t format = 0;
  std::uint64_t stored = 0;
  std::uint64_t duplicates = 0;
  std::vector<Conflict> conflicts;
  std::uint64_t replaced = 0;
  std::uint64_t expired = 0;
  DENDRO_FIELDS(format, stored, duplicates, conflicts, replaced, expired)
};

std::string reading_text(double value, std::uint32_t flags) {
  return flags == 0 ? fmt::format("{}", value) : fmt::format("{} with flags {}", value, flags);
}

// Lines with different tags may share a series.
const char* tags_hint(std::string_view line_name) {
  return line_name.empty() ? "" : "; if a tag tells these lines apart, name it with `dendro company set --channel-tag`";
}

const char* conflict_hint(const Delivery& delivery) {
  return delivery.provisional ? "; the line has no end, so it may be cut short: if it is whole, end it"
                              : tags_hint(delivery.line_name);
}

std::string conflict_text(const SeriesName& series, Nanos time, std::string_view refused, std::string_view kept) {
  return fmt::format("conflict: {} {} at {} is {}, but {}", in_quotes(series.serial), in_quotes(series.channel),
                     time_text(time), refused, kept);
}

void sort_and_drop_repeats(DaySlice& slice, IngestReport& report) {
  std::vector<ParsedReading>& rows = slice.rows;
  std::ranges::stable_sort(rows, {}, &ParsedReading::time);
  std::size_t kept = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const ParsedReading& row = rows[i];
    const ParsedReading& first = rows[kept];
    if (row.time != first.time) {
      rows[++kept] = row;
    } else if (std::bit_cast<std::uint64_t>(row.value) == std::bit_cast<std::uint64_t>(first.value) &&
               row.flags == first.flags) {
      ++report.duplicates;
    } else {
      ++report.conflicts;
      report.fault(row.line, [&] {
        return conflict_text(slice.label->series, row.time, reading_text(row.value, row.flags),
                             fmt::format("line {} has {}", first.line, reading_text(first.value, first.flags))) +
               tags_hint(slice.label->line_name);
      });
    }
  }
  rows.resize(kept + 1);
}

// An upper bound, which leaves room for a replaced span and for the body's own framing.
std::size_t encoded_bytes(const Delivery& delivery) {
  constexpr std::size_t framing_bytes = 64;
  return delivery.series.serial.size() + delivery.series.channel.size() + delivery.unit.size() + delivery.chunk.size() +
         delivery.line_name.size() + framing_bytes;
}

void unpack_lines(const Origin& origin, std::vector<std::uint64_t>& lines) {
  ByteReader in(origin.lines);
  lines.resize(origin.count);
  take_sequence(in, origin.first_line, lines);
}

}  // namespace

Parcel pack_slice(DaySlice slice, IngestReport& report) {
  const std::vector<ParsedReading>& rows = slice.rows;
  if (std::ranges::adjacent_find(rows, std::greater_equal{}, &ParsedReading::time) != rows.end())
    sort_and_drop_repeats(slice, report);
  thread_local Readings readings;
  readings.resize(rows.size());
  Scratch<std::uint64_t> lines(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    readings.times[i] = rows[i].time;
    readings.values[i] = rows[i].value;
    readings.flags[i] = rows[i].flags;
    lines[i] = rows[i].line;
  }
  Parcel parcel{{slice.label->series, slice.label->unit, slice.label->interval, pack_chunk(readings)},
                {rows.front().time, rows.back().time, static_cast<std::uint32_t>(rows.size()), rows.front().line}};
  parcel.delivery.provisional = slice.provisional;
  parcel.delivery.line_name = slice.label->line_name;
  put_sequence(parcel.origin.lines, lines, Trend::stepping);
  return parcel;
}

bool Shipment::has_room_for(const Parcel& parcel) const {
  return empty() || (readings_ + parcel.origin.count <= limits::shipment_readings &&
                     bytes_ + encoded_bytes(parcel.delivery) <= limits::upload_body_bytes &&
                     deliveries_.size() < limits::shipment_deliveries);
}

void Shipment::cover(const SeriesName& series, TimeSpan span) {
  TimeSpan& known = spans_.try_emplace(hash64(series.channel, hash64(series.serial)), span).first->second;
  known = {std::min(known.from, span.from), std::max(known.to, span.to)};
}

void Shipment::replace(std::size_t delivery, TimeSpan span) {
  deliveries_[delivery].replaces = span;
  cover(deliveries_[delivery].series, span);
}

void Shipment::add(Parcel parcel) {
  cover(parcel.delivery.series, {parcel.origin.first, parcel.origin.last + 1});
  readings_ += parcel.origin.count;
  bytes_ += encoded_bytes(parcel.delivery);
  deliveries_.push_back(std::move(parcel.delivery));
  origins_.push_back(std::move(parcel.origin));
}

bool Shipment::overlaps(const Shipment& other) const {
  return std::ranges::any_of(spans_, [&](const auto& mine) {
    const auto theirs = other.spans_.find(mine.first);
    return theirs != other.spans_.end() && mine.second.from < theirs->second.to && theirs->second.from < mine.second.to;
  });
}

// Whole days expire, so the expired readings are those of the earliest deliveries.
void Shipment::explain_expired(std::uint64_t expired, IngestReport& report) const {
  constexpr std::string_view reason = "too old: the company's retention does not keep it";
  report.rejected += expired;
  if (origins_.empty()) return report.fault(0, [&] { return fmt::format("{} readings are each {}", expired, reason); });
  std::vector<const Origin*> by_time;
  for (const Origin& origin : origins_) by_time.push_back(&origin);
  std::ranges::sort(by_time, {}, &Origin::first);
  std::vector<std::uint64_t> lines;
  for (const Origin* origin : by_time) {
    if (origin->count > expired) break;
    expired -= origin->count;
    unpack_lines(*origin, lines);
    for (const std::uint64_t line : lines) {
      if (report.faulty_lines.contains(line)) continue;
      report.fault(line,
                   [&] { return fmt::format("a reading of {} is {}", date_text(day_of(origin->first)), reason); });
    }
  }
}

Result<IngestReport> Shipment::explain(const WriteReport& written) const {
  IngestReport report{
      .stored = written.stored, .duplicates = written.duplicates, .conflicts = written.conflicts.size()};
  report.replaced = written.replaced;
  report.corrected = written.corrected;
  if (!written.notice.empty()) report.notice(written.notice);
  if (written.expired > 0) explain_expired(written.expired, report);
  const Error unknown_reading =
      error(Errc::corrupt, "the server reported a conflict with a reading that it was not sent");
  Readings readings;
  std::vector<std::uint64_t> lines;
  const Delivery* unpacked = nullptr;
  for (const Conflict& conflict : written.conflicts) {
    if (origins_.empty() && !report.has_room_for(0)) break;
    if (conflict.delivery >= deliveries_.size()) return unknown_reading;
    const Delivery& delivery = deliveries_[conflict.delivery];
    if (std::exchange(unpacked, &delivery) != &delivery) {
      TRY(unpack_chunk(delivery.chunk, readings));
      if (!origins_.empty()) unpack_lines(origins_[conflict.delivery], lines);
    }
    const std::size_t at = conflict.reading;
    if (at >= readings.size()) return unknown_reading;
    const std::uint64_t line = lines.empty() ? 0 : lines[at];
    report.fault(line, [&] {
      return conflict_text(delivery.series, readings.times[at], reading_text(readings.values[at], readings.flags[at]),
                           std::isnan(conflict.stored_value)
                               ? "another value is stored"
                               : reading_text(conflict.stored_value, conflict.stored_flags) + " is stored") +
             conflict_hint(delivery);
    });
  }
  return report;
}

std::string encode_shipment(const Shipment& shipment, bool of_level_2) {
  PackedBody packed{packed_format, shipment.deliveries(), {}, shipment.erasures};
  for (std::uint32_t i = 0; i < packed.deliveries.size(); ++i) {
    if (const auto& span = packed.deliveries[i].replaces) packed.replaced.emplace_back(i, *span);
    if (of_level_2 && packed.deliveries[i].provisional) packed.provisional.push_back(i);
    if (const std::string& name = packed.deliveries[i].line_name; of_level_2 && !name.empty())
      packed.line_names.emplace_back(i, name);
  }
  return encode(packed);
}

Result<Shipment> decode_shipment(std::string_view body) {
  constexpr std::size_t items_max = 20 * limits::write_deliveries;  // A delivery with all that goes with it has 16.
  auto packed = decode<PackedBody>(body, "body", items_max);
  if (!packed || packed->format != packed_format) {
    return error(Errc::invalid,
                 "the body is not the msgpack array [{}, deliveries, replaced spans, erasures], with at most {} chunks",
                 packed_format, limits::write_deliveries);
  }
  for (const auto& [delivery, span] : packed->replaced) {
    if (delivery >= packed->deliveries.size()) return error(Errc::invalid, "a replaced span names no delivery");
    packed->deliveries[delivery].replaces = span;
  }
  for (const std::uint32_t delivery : packed->provisional) {
    if (delivery >= packed->deliveries.size()) return error(Errc::invalid, "what is provisional is no delivery");
    packed->deliveries[delivery].provisional = true;
  }
  for (auto& [delivery, name] : packed->line_names) {
    if (delivery >= packed->deliveries.size()) return error(Errc::invalid, "a line's name is for no delivery");
    TRY(check_sensor_name("serial", name));
    packed->deliveries[delivery].line_name = std::move(name);
  }
  if (packed->erasures.size() > limits::shipment_erasures) {
    return error(Errc::too_large, "one body takes at most {} erasures", limits::shipment_erasures);
  }
  for (const Erasure& erasure : packed->erasures) {
    TRY(check_sensor_name("serial", erasure.series.serial));
    TRY(check_sensor_name("channel", erasure.series.channel));
  }
  Shipment shipment(std::move(packed->deliveries));
  shipment.erasures = std::move(packed->erasures);
  return shipment;
}

void WriteReportEncoder::add(const WriteReport& part, std::size_t first) {
  sums_.stored += part.stored;
  sums_.duplicates += part.duplicates;
  sums_.replaced += part.replaced;
  sums_.expired += part.expired;
  sums_.corrected += part.corrected;
  if (sums_.notice.empty()) sums_.notice = part.notice;
  for (Conflict conflict : part.conflicts) {
    conflict.delivery += first;
    if (conflicts_++ % limits::printed_readings == 0) {
      if (!pieces_.empty()) pieces_.back().shrink_to_fit();
      pieces_.emplace_back();
    }
    encode_to(pieces_.back(), conflict);
  }
}

// As a PackedReport is encoded.
std::deque<std::string> WriteReportEncoder::finish() && {
  MsgpackWriter head(pieces_.emplace_front());
  head.array(6);
  for (const std::uint64_t number : {std::uint64_t{packed_format}, sums_.stored, sums_.duplicates})
    head.unsigned_integer(number);
  head.array(conflicts_);
  MsgpackWriter tail(pieces_.emplace_back());
  tail.unsigned_integer(sums_.replaced);
  tail.unsigned_integer(sums_.expired);
  return std::move(pieces_);
}

Result<WriteReport> decode_write_report(std::string_view body) {
  TRY_ASSIGN(PackedReport packed, decode<PackedReport>(body, "answer to a write"));
  if (packed.format != packed_format)
    return error(Errc::corrupt, "answer to a write in unknown format {}", packed.format);
  return WriteReport{packed.stored, packed.duplicates, std::move(packed.conflicts), packed.replaced, packed.expired};
}

}  // namespace dendro
