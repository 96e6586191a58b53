// The limits of tables.
#pragma once

#include <cstdint>
#include "base/limits.h"

namespace dendro::limits {

inline constexpr std::size_t table_name_bytes = 128;  // Also of a field, a group and a source.
inline constexpr std::size_t table_fields = 2000;
inline constexpr std::size_t table_indexes = 64;
inline constexpr std::size_t cluster_fields = 50'000;  // In all tables, as every node holds them in memory.
inline constexpr std::size_t schema_bytes = 512 * kib;
inline constexpr std::size_t history_versions = 1000;

inline constexpr std::size_t record_id_bytes = 1024;  // Also of an alias.
inline constexpr std::size_t record_aliases = 100;
inline constexpr std::size_t field_bytes = 128 * kib;
inline constexpr std::size_t record_bytes = 512 * kib;
inline constexpr std::size_t record_history_bytes = 8 * mib;
inline constexpr std::size_t removals_remembered = 500;  // At least, of elements from the sets and lists of a record.
inline constexpr std::size_t removal_bytes = 2 * kib;    // A longer element counts as one more for each of these.
// Of each field in a table with history: how many of the latest imports that left it as it was are remembered.
inline constexpr std::size_t repeats_remembered = 10;
inline constexpr std::size_t undoable_increments = 1000;  // Of a counter, since its last whole value.
inline constexpr std::size_t step_bytes = mib;            // An operation's step ends with the record that passes this.
inline constexpr std::size_t record_changes = 4096;       // In one write.
// Of msgpack, in a packed write. A block of a file has at most a cell for every two bytes, and a cell makes four items.
inline constexpr std::size_t packed_record_items = 2'200'000;
inline constexpr std::chrono::hours future_change{1};

inline constexpr std::size_t query_body_bytes = mib;
inline constexpr std::size_t query_conditions = 256;
inline constexpr std::size_t query_records_default = 1000;
inline constexpr std::size_t query_records = 10'000;
inline constexpr std::size_t query_bytes = 8 * mib;  // A page ends early at this size.

// In nanoseconds. The rows of imports whose times lie in one such step count in the order in which they come.
inline constexpr std::int64_t import_time_step = 1'000'000;
// Of a counter that the caller may not read, as a refusal for overflow would give its value away.
inline constexpr std::int64_t blind_increment = std::int64_t{1} << 40U;

}  // namespace dendro::limits
