#include "storage/sensor/chunk.h"

#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <array>
#include <span>

#include "base/vectorised.h"
#include "storage/sensor/numbers.h"
#include "storage/sensor/sequence.h"
#include "storage/sensor/value_column.h"

namespace dendro {
namespace {

constexpr std::uint32_t chunk_format = 1;

struct Columns {
  std::uint32_t format = chunk_format;
  Nanos start = 0;
  std::uint64_t count = 0;
  std::string_view times;
  std::string_view values;
  std::string_view flags;
  DENDRO_FIELDS(format, start, count, times, values, flags)
};

bool ordered_within_a_day(std::span<const Nanos> times) {
  return all_time.contains(times.front()) && day_of(times.front()) == day_of(times.back()) && never_decrease(times);
}

// Returns whether there are any.
DENDRO_VECTORISED bool find_changes(std::span<const std::uint32_t> flags, std::span<std::uint64_t> changes) {
  std::uint32_t any = flags[0];
  changes[0] = flags[0];
  for (std::size_t i = 1; i < flags.size(); ++i) {
    changes[i] = flags[i] ^ flags[i - 1];
    any |= flags[i];
  }
  return any != 0;
}

// Flags seldom change, and a block in which they do not is filled at once.
DENDRO_VECTORISED void apply_changes(std::span<const std::uint64_t> changes, std::span<std::uint32_t> flags) {
  constexpr std::size_t block = 64;
  std::uint32_t bits = 0;
  for (std::size_t begin = 0; begin < flags.size(); begin += block) {
    const std::size_t end = std::min(flags.size(), begin + block);
    std::uint64_t any = 0;
    for (std::size_t i = begin; i < end; ++i) any |= changes[i];
    if (any == 0) std::fill(flags.data() + begin, flags.data() + end, bits);
    for (std::size_t i = begin; any != 0 && i < end; ++i) flags[i] = bits ^= static_cast<std::uint32_t>(changes[i]);
  }
}

void put_flags(std::string& out, std::span<const std::uint32_t> flags) {
  Scratch<std::uint64_t> changes(flags.size());
  if (find_changes(flags, changes)) put_numbers(out, changes);
}

void take_flags(ByteReader& in, std::span<std::uint32_t> flags, std::span<std::uint64_t> changes) {
  if (in.finished()) {
    std::fill(flags.begin(), flags.end(), 0);
    return;
  }
  take_numbers(in, changes);
  apply_changes(changes, flags);
}

}  // namespace

std::string pack_chunk(const Readings& readings, std::size_t begin, std::size_t end) {
  INVARIANT(begin < end && end <= readings.size() && end - begin <= limits::slice_readings);
  const std::size_t count = end - begin;
  const std::span<const Nanos> times(readings.times.data() + begin, count);
  INVARIANT(ordered_within_a_day(times));

  std::string bytes;
  put_sequence(bytes, {reinterpret_cast<const std::uint64_t*>(times.data()), count}, Trend::stepping);
  const std::size_t values_at = bytes.size();
  put_values(bytes, {readings.values.data() + begin, count});
  const std::size_t flags_at = bytes.size();
  put_flags(bytes, {readings.flags.data() + begin, count});

  const std::string_view all = bytes;
  std::string chunk;
  chunk.reserve(all.size() + 32);
  encode_to(chunk, Columns{chunk_format, times.front(), count, all.substr(0, values_at),
                           all.substr(values_at, flags_at - values_at), all.substr(flags_at)});
  return chunk;
}

std::string pack_single_reading(Nanos time, double value) {
  // The msgpack of Columns, written out: a live batch may bring a million new series.
  constexpr std::size_t values_at = 16;
  std::array<char, values_at + single_value_bytes + 2> bytes{'\x96', chunk_format, '\xd3', 0,     0, 0, 0, 0, 0, 0, 0,
                                                             1,      '\xc4',       0,      '\xc4'};
  boost::endian::store_big_s64(reinterpret_cast<unsigned char*>(&bytes[3]), time);
  const std::size_t size = put_single_value(&bytes[values_at], value);
  bytes[values_at - 1] = static_cast<char>(size);
  bytes[values_at + size] = '\xc4';
  return {bytes.data(), values_at + size + 2};
}

Status unpack_chunk(std::string_view chunk, Readings& out, std::size_t count_max) {
  TRY_ASSIGN(const Columns columns, decode<Columns>(chunk, "chunk"));
  if (columns.format != chunk_format) return error(Errc::corrupt, "chunk of unknown format {}", columns.format);
  count_max = std::min(count_max, limits::slice_readings);
  if (columns.count == 0 || columns.count > count_max) {
    return error(Errc::corrupt, "chunk of {} readings, where 1 to {} are allowed", columns.count, count_max);
  }
  out.resize(columns.count);
  // The times come last, so that their memory can serve the other columns first.
  const std::span<std::uint64_t> integers(reinterpret_cast<std::uint64_t*>(out.times.data()), out.size());
  ByteReader values(columns.values);
  take_values(values, out.values, integers);
  ByteReader flags(columns.flags);
  take_flags(flags, out.flags, integers);
  ByteReader times(columns.times);
  take_sequence(times, static_cast<std::uint64_t>(columns.start), integers);

  if (!values.finished() || !flags.finished() || !times.finished()) {
    return error(Errc::corrupt, "chunk with a malformed column");
  }
  if (!ordered_within_a_day(out.times)) return error(Errc::corrupt, "chunk whose times are not in order within a day");
  return ok;
}

std::size_t chunk_count(std::string_view chunk) {
  const auto columns = decode<Columns>(chunk, "chunk");
  return columns ? columns->count : 0;
}

}  // namespace dendro
