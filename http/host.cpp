#include "http/host.h"

#include <atomic>
#include <deque>
#include <future>

#include "coordinator/admin/vitals.h"
#include "http/gate/gate.h"
#include "http/routes/errors.h"
#include "http/server/server.h"
#include "net/runtime/listener.h"
#include "net/runtime/worker_pools.h"
#include "ring/placement/topology.h"
#include "storage/engine/leveldb_engine.h"

namespace dendro {
namespace {

constexpr std::size_t short_job_threads_per_loop = 2;

// A loop, and what runs on it besides the node.
struct ServingLoop {
  ServingLoop(Workers& workers, const Credentials& credentials) : peers(loop, workers, credentials) {}

  EventLoop loop;
  PeerLinks peers;
  std::optional<Scope> scope{std::in_place};
  std::optional<Service> service;
  std::optional<Gate> gate;
  std::optional<Server> server;
};

Task<> refuse_while_starting(Exchange& exchange) {
  co_return respond_error(exchange, error(Errc::unavailable, "this node is starting, or has yet to join its cluster"));
}

Result<std::unique_ptr<Engine>> open_engine(const HostOptions& options) {
  auto engine = open_leveldb(options.data, !options.node.join.empty(),
                             options.salvage ? salvage_check(options.node.accept_loss) : nullptr);
  if (engine || engine.error().code != Errc::not_found) return engine;
  return error(Errc::not_found, "{}: add --join HOST:PORT to join a cluster, or found a new one with `dendro init`",
               engine.error().message);
}

}  // namespace

struct Host::Parts {
  const HostOptions& options;
  const Credentials& credentials;
  Router router{all_routes()};
  ServerState state{router.routes(), credentials, options.data, [this] { return connections(); }};
  std::atomic<bool> serving = false;
  std::unique_ptr<Engine> engine;
  std::optional<WorkerPools> workers;
  std::optional<ServiceCommons> commons;
  std::deque<ServingLoop> serving_loops;
  std::unique_ptr<Node> node;
  std::optional<Listener> listener;

  Task<> handle(std::size_t index, Exchange& exchange) {
    ServingLoop& serving_loop = serving_loops[index];
    if (!serving_loop.gate) {
      if (!serving) return refuse_while_starting(exchange);
      open_gate(serving_loop, index);
    }
    return serving_loop.gate->handle(exchange);
  }

  void open_gate(ServingLoop& serving_loop, std::size_t index) {
    serving_loop.service.emplace(*commons, node->coordinator(index), serving_loop.loop, *serving_loop.scope);
    serving_loop.gate.emplace(Gate::Shared{router, options.guard, state}, *serving_loop.service,
                              RequestLog(options.log), state.counts[index]);
  }

  std::size_t connections() const {
    std::size_t count = 0;
    for (const ServingLoop& serving_loop : serving_loops) count += serving_loop.server->connections();
    return count;
  }

  // Hands the connections to the loops in turn.
  void accept_from(Descriptor port) {
    listener.emplace(std::move(port), [this, accepted = std::size_t{0}](Descriptor connection) mutable {
      ServingLoop& serving_loop = serving_loops[accepted++ % serving_loops.size()];
      const auto shared = std::make_shared<Descriptor>(std::move(connection));
      serving_loop.loop.post([&serving_loop, shared] { serving_loop.server->adopt(std::move(*shared)); });
    });
  }

  void drain() {
    const auto deadline = std::chrono::steady_clock::now() + limits::drain_timeout;
    for (bool busy = true; busy && std::chrono::steady_clock::now() < deadline;) {
      busy = false;
      for (ServingLoop& serving_loop : serving_loops) {
        const auto under_way = std::make_shared<std::promise<bool>>();
        serving_loop.loop.post([&serving_loop, under_way] {
          serving_loop.server->drain();
          serving_loop.peers.say_goodbye();
          under_way->set_value(serving_loop.server->requests_under_way() > 0 || serving_loop.peers.has_incoming());
        });
        busy = under_way->get_future().get() || busy;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
};

Host::Host(const HostOptions& options, const Credentials& credentials) : parts_(new Parts{options, credentials}) {
  while (parts_->state.durations.size() < parts_->router.routes().size()) parts_->state.durations.emplace_back();
  while (parts_->state.counts.size() < options.threads) parts_->state.counts.emplace_back();
}

Result<std::unique_ptr<Host>> Host::start(const HostOptions& options, const Credentials& credentials,
                                          std::function<void(Status)> ready) {
  std::unique_ptr<Host> host(new Host(options, credentials));
  Parts& parts = *host->parts_;
  TRY(bind_to(options.listen));
  TRY_ASSIGN(parts.engine, open_engine(options));

  parts.workers.emplace(Node::write_threads(options.threads), short_job_threads_per_loop * options.threads,
                        options.threads);
  parts.commons.emplace(*parts.workers, credentials.secrets, options.token_rate);
  std::vector<NodeLoop> loops;
  while (loops.size() < options.threads) {
    ServingLoop& serving_loop = parts.serving_loops.emplace_back(*parts.workers, credentials);
    loops.push_back({&serving_loop.loop, &serving_loop.peers});
  }
  TRY_ASSIGN(parts.node, Node::open(options.node, *parts.engine, *parts.workers, loops));
  const auto topology = Vitals(parts.node->coordinator(0)).topology();
  if (topology && !topology->document().access.tokens.empty() && credentials.secrets.empty()) {
    return error(Errc::invalid, "this cluster has tokens, so it will not run open to all: give --secret-file");
  }
  const Server::Limits of_loop{std::max<std::size_t>(options.connections / options.threads, 1),
                               std::max(limits::waiting_bytes / options.threads, 2 * limits::object_bytes)};
  for (std::size_t index = 0; index < options.threads; ++index) {
    ServingLoop& serving_loop = parts.serving_loops[index];
    serving_loop.peers.deliver_to(parts.node->receiver(index));
    const auto application = [&parts, index](Exchange& exchange) { return parts.handle(index, exchange); };
    serving_loop.server.emplace(serving_loop.loop, serving_loop.peers, credentials, application, of_loop);
  }

  // Only now, so that clients are refused and try another node for as long as the disk keeps this one waiting.
  TRY_ASSIGN(Descriptor port, listen_on(options.listen));
  parts.node->start([&parts, ready = std::move(ready)](const Status& outcome) {
    parts.serving = static_cast<bool>(outcome);
    ready(outcome);
  });
  for (ServingLoop& serving_loop : parts.serving_loops) serving_loop.loop.start();
  parts.accept_from(std::move(port));
  return host;
}

Host::~Host() {
  if (parts_->listener) {
    parts_->listener.reset();
    parts_->drain();
  }
  for (ServingLoop& serving_loop : parts_->serving_loops) serving_loop.loop.stop();
  if (parts_->workers) parts_->workers->join();
  // The handlers' tasks go before the node that they use.
  for (ServingLoop& serving_loop : parts_->serving_loops) {
    serving_loop.scope.reset();
    serving_loop.server.reset();
  }
}

}  // namespace dendro
