#pragma once

#include "base/text.h"
#include "ring/document/access.h"
#include "ring/document/schema.h"
#include "ring/key.h"

namespace dendro {

// The most that a company, a table or a bucket may hold. Zero is no limit.
struct Quota {
  std::uint64_t bytes = 0;
  std::uint64_t items = 0;  // Series, records or keys.
  DENDRO_FIELDS(bytes, items)
  bool operator==(const Quota&) const = default;
};

// Usage and quotas are by *owner*: a bucket, or for a table its name under `tables_type`, whatever its incarnation.
// `bucket` is a Key::prefix().
inline BucketId owner_of(std::string_view bucket) {
  const KeyView key{bucket};
  const std::string_view name = bucket.substr(key.type().size() + 2 * sizeof(std::uint16_t));
  return {std::string(key.type()), std::string(key.type() == tables_type ? table_of(name) : name)};
}

// What Quota::items counts for this owner.
inline std::string_view items_of(const BucketId& owner) {
  return owner.type == sensors_type ? "series" : owner.type == tables_type ? "records" : "keys";
}

// Such as: company "acme".
inline std::string describe_owner(const BucketId& owner) {
  const Realm realm = Resource::bucket(owner.type, owner.name).realm;
  const bool typed = realm == Realm::bucket && owner.type != default_type;
  return fmt::format("{} {}{}", name_of(realm), in_quotes(owner.name),
                     typed ? " of type " + in_quotes(owner.type) : "");
}

}  // namespace dendro
