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

// Usage, quotas and the audit log are by *owner*: a bucket, or the name of a company or a table under its type,
// whatever the incarnation.
inline BucketId owner_of(const BucketId& bucket) {
  if (bucket.type == sensors_type) return {bucket.type, std::string(company_of(bucket.name))};
  return bucket.type == tables_type ? BucketId{bucket.type, std::string(table_of(bucket.name))} : bucket;
}

// `prefix` is a Key::prefix().
inline BucketId bucket_of_prefix(std::string_view prefix) {
  const std::string_view type = KeyView{prefix}.type();
  return {std::string(type), std::string(prefix.substr(type.size() + 2 * sizeof(std::uint16_t)))};
}
inline BucketId owner_of(std::string_view prefix) { return owner_of(bucket_of_prefix(prefix)); }

// What a grant is on, whose name may be a pattern. Empty for the cluster.
inline BucketId owner_named_by(const Grant& grant) {
  if (grant.realm == Realm::cluster) return {};
  return {grant.realm == Realm::bucket ? grant.type
                                       : std::string(grant.realm == Realm::company ? sensors_type : tables_type),
          grant.name};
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
