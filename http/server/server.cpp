#include "http/server/server.h"

#include "http/server/connection.h"

namespace dendro {

Task<> Server::serve(Descriptor descriptor) {
  Connection connection(loop_, std::move(descriptor), draining_);
  ++connections_;
  while (true) {
    const bool arrived = co_await connection.next_request();
    if (!arrived) break;
    const std::string_view upgrade = connection.request().headers.find("Upgrade").value_or("");
    if (upgrade == peer_protocol) {
      co_await peers_.serve(connection.socket());
      --connections_;
      co_return;
    }
    if (upgrade.starts_with(peer_protocol.substr(0, peer_protocol.find('/')))) {
      connection.refuse(426, fmt::format("this node speaks {}, not {}", peer_protocol, in_quotes(upgrade)));
    } else if (connections_ > connections_max_) {
      connection.add_header("Retry-After", "1");
      connection.refuse(503, "this node has too many connections, so the request was refused");
    } else {
      ++requests_;
      co_await application_(connection);
      --requests_;
    }
    if (!connection.end_response()) break;
  }
  co_await connection.close();
  --connections_;
}

}  // namespace dendro
