#include "coordinator/operations/operation_id.h"

#include <charconv>

#include "base/bytes.h"
#include "base/hash.h"

namespace dendro {
namespace {

constexpr unsigned id_random_bits = 12;
constexpr std::int64_t nanos_per_id_tick = 1000;

std::uint64_t stamp_at(std::int64_t time) {
  const auto ticks = static_cast<std::uint64_t>(std::max<std::int64_t>(time, 0) / nanos_per_id_tick);
  return std::min(ticks, UINT64_MAX >> id_random_bits) << id_random_bits;
}

WriterTag tag_for(const OperationId::Author& author, std::uint64_t stamp) {
  const std::uint64_t hash = hash64(author.token, hash64(author.action, mix64(author.cluster) + stamp));
  return std::max<WriterTag>(static_cast<WriterTag>(hash), 1);
}

template <class Number>
bool read_hex(std::string_view digits, Number& number) {
  return std::from_chars(digits.data(), digits.data() + digits.size(), number, 16).ptr == digits.data() + digits.size();
}

}  // namespace

OperationId OperationId::make(const Author& author, std::int64_t now, std::uint64_t random) {
  const std::uint64_t stamp = stamp_at(now) | random % (1U << id_random_bits);
  return {stamp, tag_for(author, stamp)};
}

std::optional<OperationId> OperationId::parse(std::string_view text) {
  OperationId id;
  constexpr std::size_t stamp_digits = 2 * sizeof id.stamp;
  const bool valid = text.size() == stamp_digits + 2 * sizeof id.tag &&
                     read_hex(text.substr(0, stamp_digits), id.stamp) && read_hex(text.substr(stamp_digits), id.tag);
  return valid ? std::optional(id) : std::nullopt;
}

bool OperationId::is_by(const Author& author) const { return tag == tag_for(author, stamp); }
std::int64_t OperationId::time() const {
  return static_cast<std::int64_t>(stamp >> id_random_bits) * nanos_per_id_tick;
}
std::string OperationId::text() const { return fmt::format("{:016x}{:08x}", stamp, tag); }

std::string OperationId::key_start() const {
  std::string bytes;
  append_big_endian(bytes, ~stamp);
  append_big_endian(bytes, tag);
  return bytes;
}

std::optional<OperationId> OperationId::of_key(std::string_view name) {
  if (name.size() < sizeof stamp + sizeof tag) return std::nullopt;
  return OperationId{~load_big_endian<std::uint64_t>(name), load_big_endian<WriterTag>(name, sizeof stamp)};
}

std::string OperationId::end_of_keys_since(std::int64_t time) {
  return OperationId{stamp_at(time), UINT32_MAX}.key_start() + '\xff';
}

}  // namespace dendro
