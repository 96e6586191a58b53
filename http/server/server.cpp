#include "http/server/server.h"

#include "base/counters.h"
#include "base/limits_http.h"
#include "http/server/link_admission.h"

namespace dendro {
namespace {

constexpr std::chrono::milliseconds memory_check_interval{100};
// A connection that holds no more than this is left alone: the number of connections bounds their sum.
constexpr std::size_t modest_bytes = 12 * limits::kib;

Counter dropped("dendro_dropped_connections_total", "Idle or slow connections that were closed to make room");
Counter refused("dendro_refused_connections_total", "Connections that were refused, as the node had too many");

}  // namespace

Server::Server(EventLoop& loop, PeerLinks& peers, const Credentials& credentials, Application application,
               Limits limits)
    : commons_{loop, credentials.tls.get()},
      peers_(peers),
      credentials_(credentials),
      application_(std::move(application)),
      limits_(limits) {
  limit_memory();
}

void Server::adopt(Descriptor connection) {
  bool welcome = connections_ < limits_.connections;
  const bool crowded = connections_ >= limits_.connections + limits::refused_connections;
  if (!welcome && !commons_.waits.empty()) {
    Connection::Wait& longest = commons_.waits.front();
    welcome = crowded || longest.length() >= limits::idle_at_least;
    if (welcome) {
      longest.connection.drop("the node needed room for another connection");
      dropped.add();
    }
  }
  if (!welcome) refused.add();
  if (welcome || !crowded) scope_.spawn(serve(std::move(connection), welcome));
}

Task<> Server::serve(Descriptor descriptor, bool welcome) {
  Connection connection(commons_, std::move(descriptor));
  LinkAdmission admission;
  ++connections_;
  while (true) {
    const bool arrived = co_await connection.next_request();
    if (!arrived) break;
    if (credentials_.tls && connection.socket().tls() == nullptr) {
      connection.refuse(400, "this node speaks only TLS: use https://, or give a node --tls-cert and --tls-key");
    } else if (asks_for_link(connection.request())) {
      if (admission.answer(connection, credentials_.secrets)) {
        --connections_;
        co_return co_await peers_.serve(connection.socket());
      }
    } else if (!welcome && connections_ > limits_.connections) {
      connection.add_header("Retry-After", "1");
      connection.add_header("X-Dendro-Outcome", "refused");
      connection.refuse(503, "this node has too many connections, so the request was refused");
    } else {
      welcome = true;
      ++requests_;
      co_await application_(connection);
      --requests_;
    }
    if (!connection.end_response()) break;
  }
  co_await connection.close();
  --connections_;
}

void Server::limit_memory() {
  std::size_t held = 0;
  for (const Connection::Wait& wait : commons_.waits) held += wait.connection.held_bytes();
  for (auto next = commons_.waits.begin(); held > limits_.waiting_bytes && next != commons_.waits.end();) {
    Connection& connection = (next++)->connection;
    if (connection.held_bytes() <= modest_bytes) continue;
    held -= connection.held_bytes();
    connection.drop("the node needed the memory that it held");
    dropped.add();
  }
  commons_.loop.after(memory_check_interval, [this] { limit_memory(); });
}

}  // namespace dendro
