// How a link between nodes begins: as an HTTP request to upgrade. Where there is a secret, the first request draws a
// challenge, the second proves the secret, and the 101 proves it in turn. See docs/formats.md.
#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "base/task.h"
#include "net/runtime/socket.h"

namespace dendro {

inline constexpr std::string_view peer_protocol = "dendro-peer/1";

inline constexpr std::string_view nonce_header = "Dendro-Nonce";
inline constexpr std::string_view proof_header = "Dendro-Proof";
inline constexpr std::size_t link_nonce_bytes = 16;

// Shows that the side with this `role` has the secret, and is good for this one connection only.
std::string link_proof(std::string_view secret, std::string_view role, std::string_view challenge,
                       std::string_view nonce, const Socket& socket);

// The side that connects. Errc::forbidden means that the nodes disagree on the secret or the protocol.
Task<Status> ask_for_link(EventLoop& loop, Socket& socket, std::string address, std::span<const std::string> secrets);

}  // namespace dendro
