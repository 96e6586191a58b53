// A record to bytes and back, as docs/formats.md describes them.
#include <algorithm>

#include "base/varint.h"
#include "storage/record/record.h"

namespace dendro {
namespace {

// What the cells of one write have in common.
struct Stamp {
  std::int64_t time = 0;
  std::string_view source;
  Provenance provenance;

  static Stamp of(const Cell& cell) { return {cell.time, cell.source, cell.provenance}; }
  auto operator<=>(const Stamp&) const = default;
};

// A stamp's flags share a number with the length of its source, so no source can pass for a provenance.
constexpr std::uint64_t source_lengths = 256;
constexpr std::uint64_t manner_bits = 3;
constexpr std::uint64_t with_token = 4;
constexpr std::uint64_t with_generation = 8;

std::uint64_t bits_of(std::int64_t time) { return static_cast<std::uint64_t>(time); }

void put_stamp(std::string& out, const Stamp& stamp, std::int64_t last_time) {
  const Provenance& provenance = stamp.provenance;
  const std::uint64_t flags = static_cast<std::uint64_t>(provenance.manner) | (provenance.token != 0 ? with_token : 0) |
                              (provenance.generation != 0 ? with_generation : 0);
  put_varint(out, bits_of(stamp.time) - bits_of(last_time));
  put_varint(out, flags * source_lengths + stamp.source.size());
  out.append(stamp.source);
  if (provenance.manner == Provenance::Manner::repeated) put_varint(out, provenance.spared + 1);
  if (provenance.token != 0) put_varint(out, provenance.token);
  if (provenance.generation == 0) return;
  put_varint(out, provenance.generation);
  put_varint(out, provenance.born);
}

Stamp read_stamp(ByteReader& in, std::int64_t last_time) {
  Stamp stamp{static_cast<std::int64_t>(in.varint() + bits_of(last_time))};
  const std::uint64_t head = in.varint_up_to(2 * with_generation * source_lengths - 1);
  const std::uint64_t flags = head / source_lengths;
  stamp.source = in.bytes(head % source_lengths);
  Provenance& provenance = stamp.provenance;
  provenance.manner = static_cast<Provenance::Manner>(flags & manner_bits);
  in.require(provenance.manner <= Provenance::Manner::repeated);
  if (provenance.manner == Provenance::Manner::repeated) provenance.spared = in.varint() - 1;
  if ((flags & with_token) != 0) provenance.token = in.varint();
  if ((flags & with_generation) == 0) return stamp;
  provenance.generation = static_cast<std::uint16_t>(in.varint_up_to(UINT16_MAX));
  provenance.born = static_cast<std::uint16_t>(in.varint_up_to(provenance.generation));
  return stamp;
}

// A repeat mostly has the value of the cell before it, and then takes a byte for that.
void put_cell_value(std::string& out, const Cell& cell, std::string_view last_value) {
  if (!cell.is_repeat()) return put_counted(out, cell.value);
  if (cell.value == last_value) return put_varint(out, 0);
  put_varint(out, cell.value.size() + 1);
  out.append(cell.value);
}

std::string_view read_cell_value(ByteReader& in, const Stamp& stamp, std::string_view last_value) {
  if (stamp.provenance.manner != Provenance::Manner::repeated) return in.counted();
  const std::uint64_t size = in.varint();
  return size == 0 ? last_value : in.bytes(size - 1);
}

}  // namespace

// Times are differences that wrap, so that those which are equal, or stand for never, take a byte.
std::string Record::encode() const {
  std::vector<Stamp> stamps;
  std::size_t size = 64;
  for (const Cell& cell : cells_) {
    if (stamps.empty() || stamps.back() != Stamp::of(cell)) stamps.push_back(Stamp::of(cell));
    size += cell.slot.size() + (cell.is_repeat() ? 0 : cell.value.size()) + 5;
  }
  std::ranges::sort(stamps);
  stamps.erase(std::unique(stamps.begin(), stamps.end()), stamps.end());

  std::string out;
  out.reserve(size);
  put_varint(out, bits_of(first));
  put_varint(out, bits_of(horizon) - bits_of(first));
  put_varint(out, bits_of(erased) - bits_of(dawn_of_time));
  put_varint(out, stamps.size());
  std::int64_t last_time = first;
  for (const Stamp& stamp : stamps) put_stamp(out, stamp, std::exchange(last_time, stamp.time));
  FieldId last_field = 0;
  std::string_view last_value;
  for (const Cell& cell : cells_) {
    const std::size_t stamp =
        stamps.size() == 1 ? 0 : std::ranges::lower_bound(stamps, Stamp::of(cell)) - stamps.begin();
    put_varint(out, cell.field - std::exchange(last_field, cell.field));
    put_varint(out, 2 * stamp + (cell.slot.empty() ? 0 : 1));
    if (!cell.slot.empty()) put_counted(out, cell.slot);
    put_cell_value(out, cell, std::exchange(last_value, cell.value));
  }
  return out;
}

Result<Record> Record::parse(std::string_view bytes) {
  Record record;
  if (bytes.empty()) return record;
  ByteReader in(bytes);
  record.first = static_cast<std::int64_t>(in.varint());
  record.horizon = static_cast<std::int64_t>(in.varint() + bits_of(record.first));
  record.erased = static_cast<std::int64_t>(in.varint() + bits_of(dawn_of_time));
  std::vector<Stamp> stamps;
  for (std::uint64_t left = in.varint(); left > 0 && !in.failed(); --left)
    stamps.push_back(read_stamp(in, stamps.empty() ? record.first : stamps.back().time));
  constexpr std::size_t usual_cell_bytes = 8;
  record.cells_.reserve(bytes.size() / usual_cell_bytes);
  std::string_view value;
  for (std::uint64_t field = 0; !in.failed() && !in.finished();) {
    field += in.varint();
    const std::uint64_t number = in.varint();
    const std::string_view slot = number % 2 == 1 ? in.counted() : std::string_view();
    if (!in.require(field <= UINT16_MAX && number / 2 < stamps.size())) break;
    const Stamp& stamp = stamps[number / 2];
    value = read_cell_value(in, stamp, value);
    const Cell cell{static_cast<FieldId>(field), slot, stamp.time, stamp.source, value, stamp.provenance};
    in.require(record.cells_.empty() || comes_before(record.cells_.back(), cell));
    in.require(!cell.is_repeat() || (slot.empty() && field != deleted_field));
    record.cells_.push_back(cell);
  }
  if (in.failed()) return error(Errc::corrupt, "malformed record");
  return record;
}

Forgetting Forgetting::parse(std::string_view value) {
  ByteReader in(value);
  return {.cells = in.counted(), .trace = in.counted()};
}

std::string Forgetting::encode() const {
  std::string value;
  put_counted(value, cells);
  put_counted(value, trace);
  return value;
}

Ending Ending::parse(std::string_view value) {
  for (std::size_t size = 1; size <= std::min(value.size(), 1 + sizeof expires); ++size) {
    if (const auto time = integer_of(value.substr(0, size))) return {*time, value.substr(size)};
  }
  return {};
}

std::string Ending::encode() const { return integer_value(expires).append(remains); }

}  // namespace dendro
