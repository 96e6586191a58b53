// The limits of storage and replication.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace dendro::limits {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

// The ring
inline constexpr std::uint32_t partitions_min = 8;
inline constexpr std::uint32_t partitions_default = 64;
inline constexpr std::uint32_t partitions_max = 4096;
inline constexpr std::size_t replicas_default = 3;
inline constexpr std::size_t replicas_max = 8;
inline constexpr std::size_t members_max = 256;
inline constexpr std::size_t configured_buckets_max = 10'000;

// Names and values
inline constexpr std::size_t bucket_name_bytes = 1024;  // Also a bucket type's.
inline constexpr std::size_t key_name_bytes = 4096;
inline constexpr std::size_t sensor_name_bytes = 255;  // A company, channel or unit, and a serial at format level 1.
inline constexpr std::size_t serial_bytes = 1024;
inline constexpr std::size_t sensor_key_bytes = 4700;  // Of those names, if each of their bytes is escaped.
inline constexpr std::size_t value_bytes = 16 * mib;
inline constexpr std::size_t object_bytes = 32 * mib;  // All siblings together, checked at a client's write.
inline constexpr std::size_t siblings_max = 100;
inline constexpr std::size_t context_actors_max = 4096;
// A value with this many actors, or tallies, has replicas reuse their own.
inline constexpr std::size_t runs_named = 8;
inline constexpr std::size_t inline_value_bytes = 16 * kib;  // A larger value is stored as parts.
inline constexpr std::size_t part_bytes = 256 * kib;
inline constexpr std::size_t inline_part_bytes = 1 * kib;  // A value's only part lies in its head up to this size.
inline constexpr std::size_t chunk_readings = 32'768;      // In a chunk as delivered or stored.
inline constexpr std::size_t slice_readings = 4'194'304;   // In the one chunk that a data key is read as.
inline constexpr std::size_t write_readings = 4'194'304;   // In one call of Sensors::write.
inline constexpr std::size_t write_deliveries = 32'768;    // Likewise.
inline constexpr std::size_t day_units = 64;               // Of one series, in one write.

// The store
inline constexpr std::size_t commit_bytes = 4 * mib;  // A lane stops adding edits to a commit at this size.
inline constexpr std::size_t tail_bytes = 64 * mib;   // Unsealed readings in memory, at which sealing starts.
inline constexpr std::size_t journal_bytes =
    128 * mib;  // Likewise for the journal. At twice either, tails take no more.
inline constexpr std::size_t journaled_readings = 2048;  // A larger delivery is packed at once.
inline constexpr std::size_t seals_per_commit = 1024;
inline constexpr std::size_t answer_bytes = 512 * kib;  // An answer about one value stops growing at this size,
inline constexpr std::size_t answer_parts = 64;         // or once it has read this many parts.
inline constexpr std::size_t page_bytes = 1 * mib;      // The same for a page of a scan,
inline constexpr std::size_t page_parts = 256;
inline constexpr std::size_t page_entries = 1024;
inline constexpr std::size_t page_steps = 65'536;  // which also passes over no more rows than this.
inline constexpr std::size_t scrub_bytes_per_second = 16 * mib;
inline constexpr std::size_t reaped_keys = 100'000;  // In one round.

inline constexpr std::size_t catalogue_bytes = 32 * mib;  // Some 100,000 series.
inline constexpr std::size_t tallied_buckets = 100'000;   // Whose usage a node keeps in memory.
inline constexpr std::size_t reading_usage_bytes = 16;    // What a reading counts as, however it is packed.

// Messages between nodes
inline constexpr std::size_t pull_bytes = 4 * mib;                    // A pull reports back after moving this much.
inline constexpr std::size_t background_bytes_per_second = 64 * mib;  // For each of transfer, handoff and repair.
inline constexpr std::size_t replica_request_bytes = 128 * mib;       // Of all the requests that a node is working on.
inline constexpr std::size_t read_repairs = 64;                       // Under way on one loop.
inline constexpr std::size_t frame_bytes = 128 * mib;
inline constexpr std::size_t link_queue_bytes = 16 * mib;  // A link with this much unsent takes no more requests.
inline constexpr std::size_t msgpack_items = 4'194'304;
inline constexpr std::size_t msgpack_depth = 16;

}  // namespace dendro::limits
