// The limits of the HTTP server and of the links between nodes.
#pragma once

#include <chrono>

#include "base/limits.h"

namespace dendro::limits {

// Requests
inline constexpr std::size_t head_bytes = 64 * kib;  // The request line and all headers.
inline constexpr std::size_t header_count = 1000;
inline constexpr std::size_t settings_body_bytes = 64 * kib;
// The commands cut what they upload into bodies of at most this size, which nginx's default limit lets through.
inline constexpr std::size_t upload_body_bytes = mib;

// Connections
inline constexpr std::size_t connections_max = 16'384;
inline constexpr std::size_t unread_bytes = 256 * kib;    // A connection with this much unread is not read further,
inline constexpr std::size_t unsent_bytes = 1 * mib;      // and with this much unsent makes its handler wait.
inline constexpr std::size_t pipelined_bytes = 16 * kib;  // With this much unsent, its next request waits.
inline constexpr int kernel_unsent_bytes = 256 * kib;    // What the kernel takes for a client beyond what is in flight.
inline constexpr std::size_t waiting_bytes = 256 * mib;  // Held by all connections that wait for their clients.
inline constexpr std::chrono::seconds idle_timeout{120};   // For the next request to begin,
inline constexpr std::chrono::seconds head_timeout{20};    // and from then for its head to end.
inline constexpr std::size_t body_bytes_per_second = 100;  // A request's body may fall stall_timeout behind this.
inline constexpr std::chrono::seconds idle_at_least{1};    // Before a connection must make room for a new one.
inline constexpr std::size_t refused_connections = 256;    // Past the limit on one loop, that are still told why.
inline constexpr std::chrono::seconds stall_timeout{60};   // For any progress in sending or receiving a body.
inline constexpr std::chrono::seconds linger_timeout{2};   // For a refused client to stop sending and read why.
inline constexpr std::chrono::seconds drain_timeout{3};    // For requests under way when a node is told to stop.

// Links between nodes
inline constexpr std::chrono::seconds link_open_timeout{3};
inline constexpr std::chrono::milliseconds link_retry_delay{50};
inline constexpr std::size_t link_reply_bytes = 2 * frame_bytes;  // A link with this much in unsent replies is closed.

}  // namespace dendro::limits
