// The server, the client and the links between nodes, over real sockets on loopback.
#include "http/server/server.h"

#include <doctest/doctest.h>

#include <atomic>
#include <csignal>
#include <future>

#include "base/limits_http.h"
#include "http/routes/errors.h"
#include "net/client/client.h"
#include "net/runtime/listener.h"
#include "net/runtime/worker_pools.h"

namespace dendro {
namespace {

using namespace std::chrono_literals;

template <class Condition>
bool eventually(Condition condition) {
  for (int tries = 0; tries < 30'000 && !condition(); ++tries) std::this_thread::sleep_for(1ms);
  return condition();
}

// Echoes frames, and answers a few paths.
class TestNode final : public FrameReceiver {
 public:
  TestNode() {
    std::signal(SIGPIPE, SIG_IGN);
    SocketAddress bound = resolve({"127.0.0.1", 0})->front();
    Descriptor port = *listen_on(bound);
    getsockname(port.get(), reinterpret_cast<sockaddr*>(&bound.storage), &bound.size);
    address = bound.endpoint().text();
    links.deliver_to(*this);
    loop_.start();
    listener.emplace(std::move(port), [this](Descriptor connection) {
      ++connections;
      loop_.post([this, number = connection.release()] { server_.adopt(Descriptor(number)); });
    });
  }
  ~TestNode() override {
    listener.reset();
    loop_.stop();
    workers_.join();
  }

  template <class Work>
  auto on_loop(Work work) {
    const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(work);
    loop_.post([task] { (*task)(); });
    return task->get_future().get();
  }

  void on_request(LinkId link, std::string_view frame) override { links.reply(link, "re:", frame); }
  void on_reply(std::string_view frame) override { events.emplace_back(frame); }
  void on_link_lost(const std::string&, bool connected, std::string_view) override {
    events.emplace_back(connected ? "lost" : "never opened");
  }
  std::vector<std::string> await_events(std::size_t count) {
    eventually([&] { return on_loop([&] { return events.size(); }) >= count; });
    return on_loop([&] { return std::exchange(events, {}); });
  }

 private:
  Task<> handle(Exchange& exchange) {
    ++requests;
    if (failure) co_return respond_error(exchange, *failure);
    const std::string& path = exchange.request().target;
    if (path == "/echo") {
      std::string text;
      const Status read = co_await exchange.read_all(text, 8 * limits::mib, "the request's body");
      const Result<std::string> body = read ? Result<std::string>(std::move(text)) : read.error();
      co_return body ? exchange.respond(200, "text/plain", *body) : respond_error(exchange, body.error());
    }
    exchange.begin(200, "text/plain");
    const std::string piece(64 * limits::kib, 'x');
    for (int left = path == "/endless" ? INT32_MAX : 100; left > 0; --left, streamed += piece.size()) {
      const Status written = co_await exchange.write(piece);
      if (!written) break;
    }
    if (path == "/abort") exchange.abort();
    ++streams_ended;
  }

  Credentials credentials_;
  EventLoop loop_;
  WorkerPools workers_{0, 1, 0};

 public:
  std::string address;
  PeerLinks links{loop_, workers_, credentials_};
  std::optional<Listener> listener;
  std::vector<std::string> events;
  std::optional<Error> failure;
  std::atomic<int> connections = 0;
  std::atomic<int> requests = 0;
  std::atomic<int> streams_ended = 0;
  std::atomic<std::size_t> streamed = 0;

 private:
  Server server_{loop_,
                 links,
                 credentials_,
                 [this](Exchange& exchange) { return handle(exchange); },
                 {100, limits::waiting_bytes}};
};

TEST_CASE("one connection carries bodies of every size both ways, and a refusal arrives though the body is unsent") {
  TestNode node;
  Client client = *Client::make({node.address});
  for (const std::size_t size : {0, 1, 70'000, 8 << 20}) {
    const std::string body(size, 'b');
    CHECK((*client.fetch({.method = "PUT", .target = "/echo", .body = body}) == body));
  }
  CHECK(client.fetch({.target = "/stream"})->size() == 100 * 64 * limits::kib);
  CHECK(client.fetch({.method = "HEAD", .target = "/stream"})->empty());
  CHECK(node.connections == 1);

  const std::string too_large(64 * limits::mib, 'b');
  CHECK(client.send({.method = "PUT", .target = "/echo", .body = too_large})->status == 413);
  CHECK(*client.fetch({.method = "PUT", .target = "/echo", .body = "next"}) == "next");
}

TEST_CASE("a reply that is cut off is an error, and is not fetched again") {
  TestNode node;
  Client client = *Client::make({node.address, node.address});
  const auto reply = client.send({.target = "/abort"}, [](std::string_view) { return ok; });
  REQUIRE_FALSE(reply);
  CHECK(reply.error().message.find("cut off") != std::string::npos);
  CHECK(node.requests == 1);
}

TEST_CASE("a client that stops reading holds its handler back, and one that leaves ends it") {
  TestNode node;
  Client client = *Client::make({node.address});
  const auto reply = client.send({.target = "/endless"}, [&](std::string_view) -> Status {
    std::this_thread::sleep_for(200ms);
    CHECK(node.streamed < 64 * limits::mib);
    return error(Errc::storage, "enough");
  });
  CHECK(reply.error().message == "enough");
  CHECK(eventually([&] { return node.streams_ended == 1; }));
}

TEST_CASE("a client fails over, but repeats a write of unknown outcome only if that is harmless") {
  TestNode closed;
  TestNode failing;
  TestNode healthy;
  const auto put = [&](Errc code, bool repeatable) {
    failing.on_loop([&] { failing.failure = error(code, "busy"); });
    return Client::make({closed.address, failing.address, healthy.address})
        ->fetch({.method = "PUT", .target = "/echo", .body = "x", .repeatable = repeatable});
  };
  closed.listener.reset();
  CHECK(put(Errc::unavailable, false));
  CHECK(put(Errc::unknown, true));
  CHECK(put(Errc::unknown, false).error().code == Errc::unknown);
  CHECK(healthy.requests == 2);
}

TEST_CASE("frames of every size arrive whole and in order, and a lost link is reported") {
  TestNode sender;
  auto receiver = std::make_unique<TestNode>();
  const std::string address = receiver->address;
  std::vector<std::string> expected;
  for (const std::size_t size : {0, 10, 5'000'000, 3, 300'000}) {
    const std::string body(size, 'f');
    CHECK(sender.on_loop([&] { return sender.links.send(address, "head", body); }));
    expected.push_back("re:head" + body);
  }
  CHECK((sender.await_events(expected.size()) == expected));
  CHECK(receiver->connections == 1);

  receiver.reset();
  CHECK(sender.await_events(1).at(0) == "lost");
  const std::string large(limits::link_queue_bytes, 'f');
  CHECK(
      sender.on_loop([&] { return sender.links.send(address, "", large) && !sender.links.send(address, "", "more"); }));
  CHECK(sender.await_events(1).at(0) == "never opened");
}

TEST_CASE("the jobs of different owners take turns") {
  WorkerPools workers(0, 0, 1);
  std::promise<void> all_queued;
  std::string order;
  workers.run(Pool::bulk, [&] { all_queued.get_future().wait(); });
  const std::string_view owners = "ab";
  for (const int owner : {0, 0, 0, 0, 1, 1}) {
    workers.run_for(&owners[owner], Pool::bulk, [&, owner] { order += owners[owner]; });
  }
  all_queued.set_value();
  workers.join();
  CHECK(order == "ababaa");
}

TEST_CASE("timers fire in the order of their times, and jobs in the order of posting") {
  EventLoop loop;
  std::string order;
  std::promise<void> done;
  loop.post([&] {
    loop.after(20ms, [&] { done.set_value(); });
    loop.after(0ms, [&] { order += "t"; });
  });
  for (const char letter : {'a', 'b'}) loop.post([&order, letter] { order += letter; });
  loop.start();
  done.get_future().wait();
  loop.stop();
  CHECK(order == "abt");
}

}  // namespace
}  // namespace dendro
