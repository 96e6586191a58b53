#include "http/host.h"

#include <atomic>
#include <deque>
#include <future>

#include "base/limits_http.h"
#include "http/routes/errors.h"
#include "http/routes/operations.h"
#include "http/routes/router.h"
#include "http/runtime/listener.h"
#include "http/runtime/worker_pools.h"
#include "http/server/server.h"
#include "storage/engine/leveldb_engine.h"

namespace dendro {
namespace {

constexpr std::size_t lookup_threads_per_loop = 2;

// A loop, and what runs on it besides the node.
struct Station {
  explicit Station(Workers& workers) : peers(loop, workers) {}

  EventLoop loop;
  PeerLinks peers;
  std::optional<Scope> scope{std::in_place};
  Operations operations;
  std::optional<Services> services;
  std::optional<Server> server;
};

Task<> refuse_while_starting(Exchange& exchange) {
  co_return respond_error(exchange, error(Errc::unavailable, "this node is starting, or has yet to join its cluster"));
}

Result<SocketAddress> loopback_address(const Endpoint& endpoint) {
  TRY_ASSIGN(const auto addresses, resolve(endpoint));
  if (addresses.front().is_loopback()) return addresses.front();
  return error(Errc::invalid,
               "will not listen on {}: a node has no access control, so it listens only on loopback, such as 127.0.0.1",
               endpoint.text());
}

Result<std::unique_ptr<Engine>> open_engine(const HostOptions& options) {
  auto engine = open_leveldb(options.data, !options.node.join.empty(), options.salvage);
  if (engine || engine.error().code != Errc::not_found) return engine;
  return error(Errc::not_found, "{}: add --join HOST:PORT to join a cluster, or found a new one with `dendro init`",
               engine.error().message);
}

}  // namespace

struct Host::Parts {
  Router router{all_routes()};
  std::atomic<bool> serving = false;
  std::atomic<std::size_t> buffered_bytes = 0;
  std::unique_ptr<Engine> engine;
  std::optional<WorkerPools> workers;
  std::deque<Station> stations;
  std::unique_ptr<Node> node;
  std::optional<Listener> listener;

  Task<> handle(std::size_t index, Exchange& exchange) {
    Station& station = stations[index];
    if (!station.services) {
      if (!serving) return refuse_while_starting(exchange);
      station.services.emplace(Services{station.loop, *station.scope, node->objects(index), node->sensors(index),
                                        node->companies(index), node->admin(index), node->backups(index),
                                        buffered_bytes, station.operations});
    }
    return router.handle(*station.services, *workers, exchange);
  }

  // Hands the connections to the loops in turn.
  void accept_from(Descriptor port) {
    listener.emplace(std::move(port), [this, accepted = std::size_t{0}](Descriptor connection) mutable {
      Station& station = stations[accepted++ % stations.size()];
      const auto shared = std::make_shared<Descriptor>(std::move(connection));
      station.loop.post([&station, shared] { station.server->adopt(std::move(*shared)); });
    });
  }

  void drain() {
    const auto deadline = std::chrono::steady_clock::now() + limits::drain_timeout;
    for (bool busy = true; busy && std::chrono::steady_clock::now() < deadline;) {
      busy = false;
      for (Station& station : stations) {
        const auto under_way = std::make_shared<std::promise<bool>>();
        station.loop.post([&station, under_way] {
          station.server->drain();
          under_way->set_value(station.server->requests_under_way() > 0);
        });
        busy = under_way->get_future().get() || busy;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
};

Host::Host() : parts_(std::make_unique<Parts>()) {}

Result<std::unique_ptr<Host>> Host::start(const HostOptions& options, std::function<void(Status)> ready) {
  std::unique_ptr<Host> host(new Host);
  Parts& parts = *host->parts_;
  TRY_ASSIGN(const SocketAddress address, loopback_address(options.listen));
  TRY_ASSIGN(Descriptor port, listen_on(address));
  TRY_ASSIGN(parts.engine, open_engine(options));

  parts.workers.emplace(Node::write_threads(options.threads), lookup_threads_per_loop * options.threads,
                        options.threads);
  std::vector<NodeLoop> loops;
  while (loops.size() < options.threads) {
    Station& station = parts.stations.emplace_back(*parts.workers);
    loops.push_back({&station.loop, &station.peers});
  }
  NodeOptions identity = options.node;
  identity.address = address.endpoint().text();
  TRY_ASSIGN(parts.node, Node::open(identity, *parts.engine, *parts.workers, loops));
  for (std::size_t index = 0; index < options.threads; ++index) {
    Station& station = parts.stations[index];
    station.peers.deliver_to(parts.node->receiver(index));
    const auto application = [&parts, index](Exchange& exchange) { return parts.handle(index, exchange); };
    station.server.emplace(station.loop, station.peers, application, limits::connections_max / options.threads);
  }

  parts.node->start([&parts, ready = std::move(ready)](const Status& outcome) {
    parts.serving = static_cast<bool>(outcome);
    ready(outcome);
  });
  for (Station& station : parts.stations) station.loop.start();
  parts.accept_from(std::move(port));
  return host;
}

Host::~Host() {
  if (parts_->listener) {
    parts_->listener.reset();
    parts_->drain();
  }
  for (Station& station : parts_->stations) station.loop.stop();
  if (parts_->workers) parts_->workers->join();
  // The handlers' tasks go before the node that they use.
  for (Station& station : parts_->stations) {
    station.scope.reset();
    station.server.reset();
  }
}

}  // namespace dendro
