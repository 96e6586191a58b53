#include "http/server/link_admission.h"

#include <algorithm>

#include "base/counters.h"
#include "base/text.h"
#include "net/peers/peer_handshake.h"
#include "net/security/crypto.h"

namespace dendro {
namespace {

Counter refused_peers("dendro_refused_peers_total", "Attempts to link to this node with a wrong proof of the secret");

}  // namespace

bool asks_for_link(const MessageHead& request) {
  return request.headers.find("Upgrade").value_or("").starts_with(peer_protocol.substr(0, peer_protocol.find('/')));
}

bool LinkAdmission::answer(Connection& connection, std::span<const std::string> secrets) {
  const Headers& headers = connection.request().headers;
  if (const std::string_view protocol = *headers.find("Upgrade"); protocol != peer_protocol) {
    connection.refuse(426, fmt::format("this node speaks {}, not {}", peer_protocol, in_quotes(protocol)));
    return false;
  }
  Socket& socket = connection.socket();
  std::string response =
      fmt::format("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: {}\r\n", peer_protocol);
  if (!secrets.empty()) {
    if (challenge_.empty()) {
      challenge_ = random_hex(link_nonce_bytes);
      connection.add_header(nonce_header, challenge_);
      connection.respond(401, "text/plain", "a peer must prove that it has the cluster's secret\n");
      return false;
    }
    const std::string_view nonce = headers.find(nonce_header).value_or("");
    const auto shared = std::ranges::find_if(secrets, [&](const std::string& secret) {
      return equal_secrets(link_proof(secret, "connecting", challenge_, nonce, socket),
                           headers.find(proof_header).value_or(""));
    });
    if (shared == secrets.end()) {
      refused_peers.add();
      connection.refuse(403, "the secrets differ, or a proxy between the nodes has ended the TLS");
      return false;
    }
    append_header(response, proof_header, link_proof(*shared, "accepting", challenge_, nonce, socket));
  }
  socket.output() += response + "\r\n";
  return true;
}

}  // namespace dendro
