#include "net/peers/peer_handshake.h"

#include <algorithm>

#include "base/limits_http.h"
#include "base/msgpack.h"
#include "base/text.h"
#include "net/message/parser.h"
#include "net/security/crypto.h"

namespace dendro {
namespace {

// What a proof is made over. The role stops its reflection, the nonces its replay, and the binding its relay from one
// TLS session to another.
struct Statement {
  std::string_view protocol;
  std::string_view role;
  std::string_view challenge;
  std::string_view nonce;
  std::string binding;
  DENDRO_FIELDS(protocol, role, challenge, nonce, binding)
};

// Leaves the response's head in `parser`, and returns the first line of its body.
Task<Result<std::string>> ask(EventLoop& loop, Socket& socket, MessageParser& parser, std::string request) {
  socket.output() += request + "\r\n";
  parser.reset(MessageParser::Kind::response);
  const Duration deadline = loop.now() + limits::link_open_timeout;
  std::string body;
  while (!parser.done() && body.size() < limits::head_bytes) {
    CO_TRY_ASSIGN(const std::size_t used, parser.feed(socket.input(), body));
    socket.consume(used);
    if (used > 0) continue;
    if (socket.ended()) {
      const bool disagrees = socket.tls() != nullptr && socket.tls()->disagreed();
      co_return Error{disagrees ? Errc::forbidden : Errc::unavailable, socket.why_ended()};
    }
    if (loop.now() >= deadline) co_return error(Errc::unavailable, "it did not answer in time");
    co_await socket.wait(deadline, limits::unread_bytes);
  }
  co_return body.substr(0, body.find('\n'));
}

}  // namespace

std::string link_proof(std::string_view secret, std::string_view role, std::string_view challenge,
                       std::string_view nonce, const Socket& socket) {
  return hmac_hex(secret, encode(Statement{peer_protocol, role, challenge, nonce,
                                           socket.tls() != nullptr ? socket.tls()->binding() : ""}));
}

Task<Status> ask_for_link(EventLoop& loop, Socket& socket, std::string address, std::span<const std::string> secrets) {
  std::string request =
      fmt::format("GET /peer HTTP/1.1\r\nHost: {}\r\nConnection: Upgrade\r\nUpgrade: {}\r\n", address, peer_protocol);
  MessageParser parser(MessageParser::Kind::response);
  const MessageHead& response = parser.head();
  CO_TRY_ASSIGN(std::string refusal, co_await ask(loop, socket, parser, request));

  std::string expected;
  if (const std::string challenge(response.headers.find(nonce_header).value_or("")); !challenge.empty()) {
    if (secrets.empty()) {
      co_return error(Errc::forbidden, "its cluster has a secret, which this node needs as --secret-file");
    }
    const std::string nonce = random_hex(link_nonce_bytes);
    append_header(request, nonce_header, nonce);
    append_header(request, proof_header, link_proof(secrets.front(), "connecting", challenge, nonce, socket));
    expected = link_proof(secrets.front(), "accepting", challenge, nonce, socket);
    CO_TRY_ASSIGN(refusal, co_await ask(loop, socket, parser, request));
  }
  if (response.status != 101 || response.headers.find("Upgrade") != peer_protocol) {
    co_return error(Errc::forbidden, "it will not speak {} with this node: it answered {} {}", peer_protocol,
                    response.status, in_quotes(refusal));
  }
  if (secrets.empty()) co_return ok;
  if (expected.empty()) co_return error(Errc::forbidden, "it has no secret, and this node has one");
  if (equal_secrets(expected, response.headers.find(proof_header).value_or(""))) co_return ok;
  co_return error(Errc::forbidden, "it did not prove that it has the secret");
}

}  // namespace dendro
