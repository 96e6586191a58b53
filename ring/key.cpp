#include "ring/key.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/limits.h"

namespace dendro {
namespace {

constexpr std::uint64_t low_bits_seed = 160;
constexpr std::size_t length_bytes = sizeof(std::uint16_t);

Status check_length(const char* what, std::string_view name, std::size_t limit) {
  if (name.empty()) return error(Errc::invalid, "the {} is empty", what);
  if (name.size() > limit)
    return error(Errc::invalid, "the {} has {} bytes; the limit is {}", what, name.size(), limit);
  return ok;
}

// Takes a length-prefixed string off the front of `bytes`. Empty if there is no whole one.
std::string_view take_prefixed(std::string_view& bytes) {
  if (bytes.size() < length_bytes) return {};
  const std::size_t size = load_big_endian<std::uint16_t>(bytes);
  if (bytes.size() < length_bytes + size) return {};
  const std::string_view taken = bytes.substr(length_bytes, size);
  bytes.remove_prefix(length_bytes + size);
  return taken;
}

struct Names {
  std::string_view type, bucket, name;
};

Names split(std::string_view bytes) {
  const std::string_view type = take_prefixed(bytes);
  const std::string_view bucket = take_prefixed(bytes);
  return {type, bucket, bytes};
}

Status check(const Names& names) {
  TRY(check_bucket(names.type, names.bucket));
  return check_length("key", names.name,
                      names.type == sensors_type ? limits::sensor_key_bytes : limits::key_name_bytes);
}

void append_prefix(std::string& out, std::string_view type, std::string_view bucket) {
  for (const std::string_view part : {type, bucket}) {
    INVARIANT(part.size() <= limits::bucket_name_bytes);
    append_big_endian(out, static_cast<std::uint16_t>(part.size()));
    out.append(part);
  }
}

}  // namespace

std::string Position::hex() const { return fmt::format("{:016x}{:016x}{:08x}", high, middle, low); }

Status check_bucket(std::string_view type, std::string_view bucket) {
  TRY(check_length("bucket type", type, limits::bucket_name_bytes));
  return check_length("bucket name", bucket, limits::bucket_name_bytes);
}

Status check_bucket_or_type(const BucketId& id) {
  return id.name.empty() ? check_length("bucket type", id.type, limits::bucket_name_bytes)
                         : check_bucket(id.type, id.name);
}

KeyView KeyView::of(std::string_view bytes) { return {bytes, hash128(bytes).high}; }

std::string_view KeyView::type() const {
  std::string_view rest = bytes;
  return take_prefixed(rest);
}

std::string_view KeyView::prefix() const { return bytes.substr(0, bytes.size() - split(bytes).name.size()); }

Key::Key(std::string bytes) : bytes_(std::move(bytes)), point_(KeyView::of(bytes_).point) {}

Result<Key> Key::make(std::string_view type, std::string_view bucket, std::string_view name) {
  TRY(check({type, bucket, name}));
  std::string bytes;
  bytes.reserve(2 * length_bytes + type.size() + bucket.size() + name.size());
  append_prefix(bytes, type, bucket);
  bytes.append(name);
  return Key(std::move(bytes));
}

Result<Key> Key::from_bytes(std::string_view bytes) {
  TRY(check(split(bytes)));
  return Key(std::string(bytes));
}

std::string Key::bucket_prefix(std::string_view type, std::string_view bucket) {
  std::string bytes;
  append_prefix(bytes, type, bucket);
  return bytes;
}

std::string_view Key::type_prefix(std::string_view bucket_prefix) {
  return bucket_prefix.substr(0, length_bytes + split(bucket_prefix).type.size());
}

std::string_view Key::type() const { return split(bytes_).type; }
std::string_view Key::bucket() const { return split(bytes_).bucket; }
std::string_view Key::name() const { return split(bytes_).name; }

Position Key::position() const {
  const Hash128 hash = hash128(bytes_);
  return {hash.high, hash.low, static_cast<std::uint32_t>(hash64(bytes_, low_bits_seed) >> 32U)};
}

}  // namespace dendro
