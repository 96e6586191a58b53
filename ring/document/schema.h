// The definition of a table, as the cluster document holds it. Values are encoded as storage/record/field_value.h says.
#pragma once

#include <string>
#include <vector>

#include "ring/document/bucket_props.h"
#include "ring/key.h"

namespace dendro {

inline constexpr std::string_view tables_type = "tables";

// A record names its fields by number. No number is used twice in one table, so a dropped field cannot come back.
using FieldId = std::uint16_t;
inline constexpr FieldId first_field = 4;  // Those below are the record's own.

enum class FieldType : std::uint8_t { string, integer, real, boolean, time, json, set, list, counter };
enum class IndexState : std::uint8_t { none, filling, ready };

struct Field {
  FieldId id = 0;
  std::string name;
  FieldType type{};
  std::string fallback;  // Shown while it is not set.
  bool required = false;
  // Rules, each empty for none. In a set or a list they are about the elements.
  std::string min;
  std::string max;
  std::string pattern;
  std::vector<std::string> choices;
  IndexState index{};
  bool alias = false;      // Each of its values names one record at most.
  std::string group;       // For rights.
  std::string references;  // The table whose ids it holds.
  DENDRO_FIELDS(id, name, type, fallback, required, min, max, pattern, choices, index, alias, group, references)
  bool operator==(const Field&) const = default;

  bool is_collection() const { return type == FieldType::set || type == FieldType::list; }
};

struct Schema {
  std::uint32_t incarnation = 0;  // Random, so that a table which is dropped and defined again shares no key.
  std::int64_t created = 0;
  std::uint64_t version = 0;    // The epoch of its last change.
  std::uint64_t reindexed = 0;  // Likewise for its set of indexes. Zero once every node has caught up with that.
  std::vector<Field> columns;   // The first is the record's id.
  FieldId next_field = first_field;
  Backend backend{};
  std::optional<std::uint64_t> memory_limit;
  // The durations are in nanoseconds, and zero is none.
  std::uint32_t history_versions = 0;
  std::int64_t history_span = 0;
  std::int64_t ttl = 0;
  std::int64_t deletes_kept = 0;
  std::vector<std::uint32_t> restored_from;  // The incarnations before this, whose backups it takes too.
  DENDRO_FIELDS(incarnation, restored_from, created, version, reindexed, columns, next_field, backend, memory_limit,
                history_versions, history_span, ttl, deletes_kept)
  bool operator==(const Schema&) const = default;

  bool has_history() const { return history_versions > 0 || history_span > 0; }
};

inline BucketId records_bucket(std::string_view table, std::uint32_t incarnation) {
  return {std::string(tables_type), fmt::format("{}@{:x}", table, incarnation)};
}
inline BucketId records_bucket(std::string_view table, const Schema& schema) {
  return records_bucket(table, schema.incarnation);
}
inline BucketId aliases_bucket(const BucketId& records) { return {records.type, records.name + "/aliases"}; }
inline BucketId aliases_bucket(std::string_view table, const Schema& schema) {
  return aliases_bucket(records_bucket(table, schema));
}
// `bucket` may be a name or a Key::prefix().
inline bool is_aliases_bucket(std::string_view type, std::string_view bucket) {
  return type == tables_type && bucket.ends_with("/aliases");
}

// The records' bucket for that of their aliases, and any other as it is.
inline BucketId data_bucket_of(BucketId bucket) {
  if (is_aliases_bucket(bucket.type, bucket.name)) bucket.name.erase(bucket.name.rfind('/'));
  return bucket;
}

// The table that one of those buckets belongs to, or did.
inline std::string_view table_of(std::string_view bucket) { return bucket.substr(0, bucket.find('@')); }

}  // namespace dendro
