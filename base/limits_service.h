// The limits of what callers may ask of a node, whatever their protocol.
#pragma once

#include <chrono>

#include "base/limits.h"

namespace dendro::limits {

// Memory
inline constexpr std::size_t buffered_values_bytes = 128 * mib;  // All large values on their way through a node.

// A client's gzip may unpack to this much, and beyond that to this many times its size.
inline constexpr std::size_t inflated_free_bytes = 16 * mib;
inline constexpr std::size_t inflation_max = 250;

// Queries, listings and exports, on one loop
inline constexpr std::size_t running_queries = 16;
inline constexpr std::size_t running_queries_of_token = 4;
inline constexpr std::size_t running_queries_of_secret = 12;  // Also of all clients of an open node.
inline constexpr std::size_t waiting_queries_of_token = 512;
inline constexpr std::chrono::seconds query_wait{15};
inline constexpr std::chrono::seconds query_stall{
    5};  // A client that reads nothing for so long loses its turn to one that waits.

// Backups
inline constexpr std::size_t backup_batch_bytes = 1 * mib;    // A block takes no more records once it has this much.
inline constexpr std::size_t backup_block_bytes = 128 * mib;  // Uncompressed. Also of one request to restore.

}  // namespace dendro::limits
