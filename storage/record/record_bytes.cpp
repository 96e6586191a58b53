// A record to bytes and back, as docs/formats.md describes them.
#include <algorithm>
#include <boost/container/small_vector.hpp>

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
  bool is_of(const Cell& cell) const {
    return time == cell.time && provenance == cell.provenance && source.size() == cell.source.size() &&
           (source.data() == cell.source.data() || source == cell.source);
  }
};

// The different stamps of some cells, and which of them each cell has.
struct StampTable {
  static constexpr std::size_t usual_stamps = 4;
  using Stamps = boost::container::small_vector<Stamp, usual_stamps>;
  using Numbers = boost::container::small_vector<std::uint32_t, 128>;

  Stamps stamps;  // Ascending.
  Numbers of_cell;

  // Cells mostly come from a few writes, so each is first compared with the last stamps that were seen.
  explicit StampTable(std::span<const Cell> cells) {
    Stamps seen;
    for (const Cell& cell : cells) {
      const auto recent = seen.end() - static_cast<std::ptrdiff_t>(std::min(seen.size(), usual_stamps));
      const auto found = std::find_if(recent, seen.end(), [&](const Stamp& stamp) { return stamp.is_of(cell); });
      of_cell.push_back(static_cast<std::uint32_t>(found - seen.begin()));
      if (found == seen.end()) seen.push_back(Stamp::of(cell));
    }
    stamps = seen;
    std::sort(stamps.begin(), stamps.end());
    stamps.erase(std::unique(stamps.begin(), stamps.end()), stamps.end());
    if (stamps == seen) return;
    Numbers places;
    for (const Stamp& stamp : seen)
      places.push_back(
          static_cast<std::uint32_t>(std::lower_bound(stamps.begin(), stamps.end(), stamp) - stamps.begin()));
    for (std::uint32_t& number : of_cell) number = places[number];
  }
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
char* write_cell_value(char* out, const Cell& cell, std::string_view last_value) {
  if (cell.is_repeat() && cell.value == last_value) return write_varint(out, 0);
  out = write_varint(out, cell.value.size() + (cell.is_repeat() ? 1 : 0));
  return std::ranges::copy(cell.value, out).out;
}

std::string_view read_cell_value(ByteReader& in, const Stamp& stamp, std::string_view last_value) {
  if (stamp.provenance.manner != Provenance::Manner::repeated) return in.counted();
  const std::uint64_t size = in.varint();
  return size == 0 ? last_value : in.bytes(size - 1);
}

}  // namespace

// Times are differences that wrap, so that those which are equal, or stand for never, take a byte.
std::string Record::encode() const {
  constexpr std::size_t usual_head_bytes = 96;
  constexpr std::size_t cell_numbers_bytes_max = 3 + 3 * 5;  // Its field, its stamp and two lengths.
  const StampTable table(cells_);
  std::size_t cells_bytes_max = 0;
  for (const Cell& cell : cells_) cells_bytes_max += cell_numbers_bytes_max + cell.slot.size() + cell.value.size();

  std::string out;
  out.reserve(usual_head_bytes + cells_bytes_max);
  put_varint(out, bits_of(first));
  put_varint(out, bits_of(horizon) - bits_of(first));
  put_varint(out, bits_of(erased) - bits_of(dawn_of_time));
  put_varint(out, table.stamps.size());
  std::int64_t last_time = first;
  for (const Stamp& stamp : table.stamps) put_stamp(out, stamp, std::exchange(last_time, stamp.time));

  const std::size_t head_bytes = out.size();
  out.resize(head_bytes + cells_bytes_max);
  char* next = out.data() + head_bytes;
  FieldId last_field = 0;
  std::string_view last_value;
  for (std::size_t i = 0; const Cell& cell : cells_) {
    next = write_varint(next, cell.field - std::exchange(last_field, cell.field));
    next = write_varint(next, 2 * std::uint64_t{table.of_cell[i++]} + (cell.slot.empty() ? 0 : 1));
    if (!cell.slot.empty()) next = std::ranges::copy(cell.slot, write_varint(next, cell.slot.size())).out;
    next = write_cell_value(next, cell, std::exchange(last_value, cell.value));
  }
  out.resize(next - out.data());
  return out;
}

Result<Record> Record::parse(std::string_view bytes, const FieldChoice* only) {
  Record record;
  if (bytes.empty()) return record;
  ByteReader in(bytes);
  record.first = static_cast<std::int64_t>(in.varint());
  record.horizon = static_cast<std::int64_t>(in.varint() + bits_of(record.first));
  record.erased = static_cast<std::int64_t>(in.varint() + bits_of(dawn_of_time));
  StampTable::Stamps stamps;
  for (std::uint64_t left = in.varint(); left > 0 && !in.failed(); --left)
    stamps.push_back(read_stamp(in, stamps.empty() ? record.first : stamps.back().time));
  constexpr std::size_t usual_cell_bytes = 8;
  record.cells_.reserve(only != nullptr ? first_field + 2 * only->size() : bytes.size() / usual_cell_bytes);
  std::span<const FieldId> ahead;
  if (only != nullptr) ahead = {only->data(), only->size()};
  std::string_view value;
  for (std::uint64_t field = 0; !in.failed() && !in.finished();) {
    const std::uint64_t step = in.varint_up_to(UINT16_MAX);
    field += step;
    const std::uint64_t number = in.varint();
    const std::string_view slot = number % 2 == 1 ? in.counted() : std::string_view();
    if (!in.require(field <= UINT16_MAX && number / 2 < stamps.size())) break;
    const Stamp& stamp = stamps[number / 2];
    value = read_cell_value(in, stamp, value);
    if (only != nullptr && field >= first_field) {
      while (!ahead.empty() && ahead.front() < field) ahead = ahead.subspan(1);
      if (ahead.empty()) break;
      if (ahead.front() != field) continue;
    }
    Cell& cell = record.cells_.emplace_back();
    cell.field = static_cast<FieldId>(field);
    cell.slot = slot;
    cell.time = stamp.time;
    cell.source = stamp.source;
    cell.value = value;
    cell.provenance = stamp.provenance;
    in.require(record.cells_.size() == 1 || step > 0 || comes_before(record.cells_.end()[-2], cell));
    in.require(!cell.is_repeat() || (slot.empty() && field != deleted_field));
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
