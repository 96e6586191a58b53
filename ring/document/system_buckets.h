// Where the cluster keeps what it knows about its users' data. No route reaches these buckets, as their types cannot be
// created. They are of format level 2.
#pragma once

#include "ring/document/schema.h"

namespace dendro {

inline bool is_system_type(std::string_view type) { return type.starts_with('*'); }

// The audit log. Its entries are records, with an index by whose data they are about.
inline BucketId audit_bucket() { return {"*audit", "log"}; }
inline constexpr FieldId audit_owner_field = first_field;

// A company's marks are in the bucket of this type that has the name of its readings' bucket.
inline constexpr std::string_view marks_type = "*marks";
// Likewise the descriptions of its series.
inline constexpr std::string_view descriptions_type = "*descriptions";

// What it takes to undo the operations on a bucket is in one of the same name, whose type has this before it.
inline constexpr std::string_view undo_type_start = "*undo:";
inline BucketId undo_bucket(const BucketId& of) { return {std::string(undo_type_start) + of.type, of.name}; }

}  // namespace dendro
