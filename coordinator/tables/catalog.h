#pragma once

#include <memory>
#include <unordered_map>

#include "base/hash.h"
#include "ring/document/access.h"
#include "ring/document/schema.h"

namespace dendro {

// The group of the fields that name none.
inline constexpr std::string_view default_group = "default";

// One version of a table's definition, indexed for requests. Immutable, so any thread may share it.
class Catalog {
 public:
  Catalog(std::string name, Schema schema);
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;

  const std::string& name() const { return name_; }
  const Schema& schema() const { return schema_; }
  const BucketId& bucket() const { return bucket_; }
  const Field& id_field() const { return schema_.columns.front(); }
  // Null if there is none.
  const Field* find(std::string_view field) const;
  const Field* find(FieldId field) const { return field < by_id_.size() ? by_id_[field] : nullptr; }
  bool has_aliases() const { return has_aliases_; }

  // Whoever has any right on a table may see and give ids.
  bool covers(const FieldGroups& groups, const Field& field) const {
    return groups.all || &field == &id_field() || groups.contains(field.group.empty() ? default_group : field.group);
  }
  // Errc::invalid for a field that there is not, and Errc::forbidden for one outside `groups`.
  Result<const Field*> require(std::string_view field, const FieldGroups& groups) const;

  // The id as a value of its field. Refuses one that breaks the field's rules.
  Result<std::string> id_value(std::string_view id) const;
  Result<Key> key_of(std::string_view id) const { return Key::make(bucket_.type, bucket_.name, id); }

 private:
  std::string name_;
  Schema schema_;
  BucketId bucket_;
  std::unordered_map<std::string_view, const Field*, StringHash> by_name_;
  std::vector<const Field*> by_id_;
  bool has_aliases_ = false;
};

using CatalogPtr = std::shared_ptr<const Catalog>;

// The id that a value of an id field, or of a reference, stands for.
std::string id_text(std::string_view value);

}  // namespace dendro
