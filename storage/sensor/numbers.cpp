#include "storage/sensor/numbers.h"

#include <zstd.h>
#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "base/invariant.h"
#include "base/vectorised.h"

namespace dendro {
namespace {

using Numbers = std::span<const std::uint64_t>;

enum Form : std::uint8_t { zeros, varints, sparse, split };

constexpr std::size_t split_count_min = 48;  // Below this, a zstd frame costs more than it saves.
constexpr unsigned nesting_max = 2;          // A list this deep inside others holds no further lists.
constexpr unsigned low_bits_max = 56;        // So that one unaligned 64-bit access reaches any number's low bits.
constexpr std::uint64_t escape = 255;

void put(std::string& out, Numbers numbers, unsigned nesting);
bool take(ByteReader& in, std::span<std::uint64_t> numbers, unsigned nesting);

void put_compressed(std::string& out, std::span<const std::uint8_t> symbols) {
  thread_local const auto context = [] {
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> made(ZSTD_createCCtx(), ZSTD_freeCCtx);
    INVARIANT(made != nullptr);
    // Short matches in noise are chance, and cost more than the literals that they replace.
    ZSTD_CCtx_setParameter(made.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(made.get(), ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(made.get(), ZSTD_c_hashLog, 10);
    return made;
  }();
  Scratch<char> frame(ZSTD_compressBound(symbols.size()));
  const std::size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), symbols.data(), symbols.size());
  INVARIANT(ZSTD_isError(size) == 0);
  put_varint(out, size);
  out.append(frame.data(), size);
}

bool take_compressed(ByteReader& in, std::span<std::uint8_t> symbols) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  INVARIANT(context != nullptr);
  const std::string_view frame = in.bytes(in.varint());
  // The magic number keeps the decoders of zstd's pre-release formats away from untrusted bytes.
  return in.require(frame.starts_with("\x28\xb5\x2f\xfd")) &&
         in.require(ZSTD_decompressDCtx(context.get(), symbols.data(), symbols.size(), frame.data(), frame.size()) ==
                    symbols.size());
}

// How many low bits to store as they are, so that nearly all numbers leave a symbol below the escape.
unsigned choose_low_bits(Numbers numbers) {
  constexpr unsigned symbol_bits = 8;
  constexpr std::size_t escape_bits = 6;  // About what an escape costs, beside the number itself.
  std::array<std::size_t, 65> of_width{};
  const std::size_t stride = (numbers.size() / 512) | 1U;
  std::uint64_t any = 0;
  for (std::size_t i = 0; i < numbers.size(); i += stride) {
    ++of_width[std::bit_width(numbers[i])];
    any |= numbers[i];
  }
  const auto widest = static_cast<unsigned>(std::bit_width(any));

  unsigned best = 0;
  std::size_t least_waste = SIZE_MAX;
  for (unsigned low_bits = 0; low_bits <= std::min(widest, low_bits_max) && least_waste > 0; ++low_bits) {
    std::size_t waste = 0;
    for (unsigned width = 0; width <= widest; ++width) {
      if (width < low_bits) waste += of_width[width] * (low_bits - width);
      if (width > low_bits + symbol_bits) waste += of_width[width] * escape_bits;
    }
    if (waste < least_waste) {
      least_waste = waste;
      best = low_bits;
    }
  }
  return best;
}

void put_low_bits(std::string& out, Numbers numbers, unsigned low_bits) {
  const std::size_t begin = out.size();
  const std::size_t size = (numbers.size() * low_bits + 7) / 8;
  out.resize(begin + size + sizeof(std::uint64_t));
  auto* next = reinterpret_cast<unsigned char*>(out.data() + begin);
  const std::uint64_t mask = (std::uint64_t{1} << low_bits) - 1;
  std::uint64_t pending = 0;
  unsigned pending_bits = 0;
  for (const std::uint64_t number : numbers) {
    pending |= (number & mask) << pending_bits;
    pending_bits += low_bits;
    boost::endian::store_little_u64(next, pending);
    next += pending_bits / 8;
    pending >>= pending_bits & ~7U;
    pending_bits %= 8;
  }
  out.resize(begin + size);
}

void take_low_bits(ByteReader& in, std::span<std::uint64_t> numbers, unsigned low_bits) {
  const std::size_t size = (numbers.size() * low_bits + 7) / 8;
  const std::string_view packed = in.bytes(size);
  if (packed.size() != size) return;
  Scratch<unsigned char> padded(size + sizeof(std::uint64_t));
  std::fill(std::copy(packed.begin(), packed.end(), padded.data()), padded.data() + padded.size(), 0);
  const unsigned char* bytes = padded.data();
  const std::uint64_t mask = (std::uint64_t{1} << low_bits) - 1;
  std::size_t bit = 0;
  for (std::uint64_t& number : numbers) {
    number = number << low_bits | (boost::endian::load_little_u64(bytes + bit / 8) >> (bit % 8) & mask);
    bit += low_bits;
  }
}

DENDRO_VECTORISED void make_symbols(Numbers numbers, unsigned low_bits, std::span<std::uint8_t> symbols) {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::uint64_t high = numbers[i] >> low_bits;
    symbols[i] = static_cast<std::uint8_t>(high < escape ? high : escape);
  }
}

DENDRO_VECTORISED void widen(std::span<const std::uint8_t> symbols, std::span<std::uint64_t> numbers) {
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = symbols[i];
}

// Or npos.
std::size_t next_escape(std::span<const std::uint8_t> symbols, std::size_t from) {
  return std::string_view(reinterpret_cast<const char*>(symbols.data()), symbols.size())
      .find(static_cast<char>(escape), from);
}

void put_split(std::string& out, Numbers numbers, unsigned nesting) {
  const unsigned low_bits = choose_low_bits(numbers);
  Scratch<std::uint8_t> symbols(numbers.size());
  make_symbols(numbers, low_bits, symbols);
  std::vector<std::uint64_t> escaped;
  for (std::size_t at = 0; (at = next_escape(symbols, at)) != std::string_view::npos; ++at) {
    escaped.push_back((numbers[at] >> low_bits) - escape);
  }
  put_varint(out, low_bits);
  put_compressed(out, symbols);
  put_varint(out, escaped.size());
  if (!escaped.empty()) put(out, escaped, nesting + 1);
  if (low_bits > 0) put_low_bits(out, numbers, low_bits);
}

void take_split(ByteReader& in, std::span<std::uint64_t> numbers, unsigned nesting) {
  const auto low_bits = static_cast<unsigned>(in.varint_up_to(low_bits_max));
  Scratch<std::uint8_t> symbols(numbers.size());
  if (!take_compressed(in, symbols)) return;
  widen(symbols, numbers);
  Scratch<std::uint64_t> escaped(in.varint_up_to(numbers.size()));
  if (!escaped.empty()) take(in, escaped, nesting + 1);
  std::size_t from = 0;
  for (const std::uint64_t excess : escaped) {
    const std::size_t at = next_escape(symbols, from);
    if (!in.require(at != std::string_view::npos)) return;
    numbers[at] += excess;
    from = at + 1;
  }
  if (low_bits > 0) take_low_bits(in, numbers, low_bits);
}

void put_sparse(std::string& out, Numbers numbers, unsigned nesting) {
  std::vector<std::uint64_t> gaps;
  std::vector<std::uint64_t> others;
  for (auto from = numbers.begin();;) {
    const auto at = std::find_if(from, numbers.end(), [](std::uint64_t number) { return number != 0; });
    if (at == numbers.end()) break;
    gaps.push_back(static_cast<std::uint64_t>(at - from));
    others.push_back(*at);
    from = at + 1;
  }
  put_varint(out, gaps.size());
  put(out, gaps, nesting + 1);
  put(out, others, nesting + 1);
}

void take_sparse(ByteReader& in, std::span<std::uint64_t> numbers, unsigned nesting) {
  Scratch<std::uint64_t> gaps(in.varint_up_to(numbers.size()));
  Scratch<std::uint64_t> others(gaps.size());
  take(in, gaps, nesting + 1);
  take(in, others, nesting + 1);
  std::fill(numbers.begin(), numbers.end(), 0);
  std::size_t at = 0;
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    if (!in.require(gaps[i] < numbers.size() - at)) return;
    at += gaps[i];
    numbers[at++] = others[i];
  }
}

DENDRO_VECTORISED Form choose_form(Numbers numbers, unsigned nesting) {
  const std::size_t sparse_max = numbers.size() / 8;
  std::size_t others = 0;
  for (const std::uint64_t number : numbers) others += number != 0 ? 1 : 0;
  if (others == 0) return zeros;
  if (nesting == nesting_max) return varints;
  if (others <= sparse_max) return sparse;
  return numbers.size() < split_count_min ? varints : split;
}

void put(std::string& out, Numbers numbers, unsigned nesting) {
  const Form form = choose_form(numbers, nesting);
  put_varint(out, form);
  if (form == sparse) put_sparse(out, numbers, nesting);
  if (form == split) put_split(out, numbers, nesting);
  if (form == varints) {
    for (const std::uint64_t number : numbers) put_varint(out, number);
  }
}

bool take(ByteReader& in, std::span<std::uint64_t> numbers, unsigned nesting) {
  const std::uint64_t form = in.varint_up_to(nesting == nesting_max ? varints : split);
  if (form == sparse) take_sparse(in, numbers, nesting);
  if (form == split) take_split(in, numbers, nesting);
  if (form == varints) {
    for (std::uint64_t& number : numbers) number = in.varint();
  }
  if (in.require(true) && form != zeros) return true;
  std::fill(numbers.begin(), numbers.end(), 0);
  return false;
}

}  // namespace

void put_numbers(std::string& out, Numbers numbers) { put(out, numbers, 0); }

bool take_numbers(ByteReader& in, std::span<std::uint64_t> numbers) { return take(in, numbers, 0); }

}  // namespace dendro
