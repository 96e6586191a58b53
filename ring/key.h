#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/msgpack.h"
#include "base/result.h"

namespace dendro {

inline constexpr std::string_view default_type = "default";
inline constexpr std::string_view sensors_type = "sensors";

// The company whose readings a bucket of that type holds. After a drop, a company's name stands for a new bucket, whose
// name goes on with this character, which no company's has.
inline constexpr char incarnation_mark = '\x1f';
inline std::string_view company_of(std::string_view bucket) { return bucket.substr(0, bucket.find(incarnation_mark)); }

// A place on the 2^160 ring, most significant part first.
struct Position {
  std::uint64_t high = 0;
  std::uint64_t middle = 0;
  std::uint32_t low = 0;

  std::string hex() const;
  bool operator==(const Position&) const = default;
};

// The partition that holds the positions which begin with `high`. Requires a power of two above 1.
inline std::uint32_t partition_of(std::uint64_t high, std::size_t partitions) {
  return static_cast<std::uint32_t>(high >> (64 - std::countr_zero(partitions)));
}

// In the cluster's settings, an empty name stands for the bucket type itself.
struct BucketId {
  std::string type;
  std::string name;
  DENDRO_FIELDS(type, name)
  bool operator==(const BucketId&) const = default;
  bool operator<(const BucketId& other) const { return fields() < other.fields(); }
};

// The bytes() and point() of a Key that lives elsewhere.
struct KeyView {
  std::string_view bytes;
  std::uint64_t point = 0;

  static KeyView of(std::string_view bytes);
  std::string_view type() const;
  std::string_view prefix() const;
};

// The name of a value: a bucket type, a bucket and a key, each of arbitrary bytes.
class Key {
 public:
  Key() = default;
  // Refuses an empty or overlong part.
  static Result<Key> make(std::string_view type, std::string_view bucket, std::string_view name);
  static Result<Key> from_bytes(std::string_view bytes);
  // What the bytes() of all keys in a bucket begin with. Requires names within the limits.
  static std::string bucket_prefix(std::string_view type, std::string_view bucket);

  // The start of such a prefix, which is the same for all buckets of the type.
  static std::string_view type_prefix(std::string_view bucket_prefix);

  // The type and the bucket, each after a 16-bit length, then the name. Values are stored in this order.
  const std::string& bytes() const { return bytes_; }
  std::string_view type() const;
  std::string_view bucket() const;
  std::string_view name() const;
  std::string_view prefix() const { return KeyView(*this).prefix(); }
  Position position() const;
  // position().high, which is all that placement needs.
  std::uint64_t point() const { return point_; }
  operator KeyView() const { return {bytes_, point_}; }

  bool operator==(const Key& other) const { return bytes_ == other.bytes_; }
  bool operator<(const Key& other) const { return bytes_ < other.bytes_; }

 private:
  explicit Key(std::string bytes);

  std::string bytes_;
  std::uint64_t point_ = 0;
};

Status check_bucket(std::string_view type, std::string_view bucket);
// The same, for a bucket or a type.
Status check_bucket_or_type(const BucketId& id);

}  // namespace dendro
