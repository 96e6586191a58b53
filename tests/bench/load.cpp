// A closed-loop load of objects for servers on loopback: one thread, and connections with one request each.
// Every reply is checked, values byte for byte, and the first wrong one ends the run. Prints one line of JSON.
//
//   bench_load dendro|etcd|valkey|mongodb fill|put|get|get1|count|add KEYS BYTES CONNECTIONS SECONDS PORT...
//
// "fill" writes each key once, within SECONDS. "put", "get" and "get1" (r=1) pick keys at random for that long. So do
// "count", which increments counters of the bucket type "count", and "add", which adds new elements to sets of the type
// "add".
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <memory>
#include <random>
#include <set>
#include <span>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "net/runtime/address.h"
#include "tests/bench/protocols.h"

namespace dendro::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int reply_timeout_ms = 15'000;

struct Connection {
  Descriptor socket;
  std::unique_ptr<Protocol> protocol;
  Operation operation;
  Clock::time_point sent;
  std::string input;
  std::string output;

  void open(const std::string& port) {
    const auto endpoint = Endpoint::parse("127.0.0.1:" + port);
    if (!endpoint) give_up("not a port", port);
    const SocketAddress address = resolve(*endpoint)->front();
    socket = Descriptor(::socket(AF_INET, SOCK_STREAM, 0));
    if (connect(socket.get(), address.get(), address.size) != 0) give_up("cannot connect", system_message());
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  // True if that completed the reply.
  bool receive() {
    static std::array<char, 65536> buffer;
    const ssize_t size = recv(socket.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) give_up("the connection closed", input);
    input.append(buffer.data(), size);
    return protocol->reply(operation, input, output);
  }
  void flush() {
    if (!output.empty() && send(socket.get(), output.data(), output.size(), MSG_NOSIGNAL) != std::ssize(output)) {
      give_up("cannot send", system_message());
    }
    output.clear();
  }
};

// Each key has a value of its own, the same in every run, that does not compress.
class Workload {
 public:
  Workload(std::string kind, std::uint64_t keys, std::size_t bytes)
      : kind_(std::move(kind)), keys_(keys), bytes_(bytes) {
    for (std::uint64_t word = 0; word < (1U << 21U); ++word) append_big_endian(values_, mix64(word));
  }
  std::uint64_t issued() const { return issued_; }
  bool unfilled() const { return kind_ == "fill" && issued_ < keys_; }

  void issue(Connection& connection) {
    if (kind_ == "fill" && issued_ == keys_) return;
    const std::uint64_t key = kind_ == "fill" ? issued_ : random_() % keys_;
    const auto value = std::string_view(values_).substr(mix64(key) % (values_.size() - bytes_), bytes_);
    connection.operation = {!kind_.starts_with("get"), kind_ == "get1", "key" + std::to_string(100'000'000 + key),
                            value};
    if (kind_ == "count" || kind_ == "add") {
      connection.operation.datatype = kind_;
      connection.operation.update = kind_ == "count" ? "1" : fmt::format(R"({{"add":"{:x}"}})", random_());
    }
    connection.protocol->request(connection.operation, connection.output);
    connection.sent = Clock::now();
    ++issued_;
  }

 private:
  std::string kind_;
  std::uint64_t keys_;
  std::size_t bytes_;
  std::string values_;
  std::mt19937_64 random_{std::random_device()()};
  std::uint64_t issued_ = 0;
};

void run(std::string_view protocol, Workload workload, std::size_t connection_count, Seconds duration,
         std::span<const std::string> ports) {
  const Descriptor poller(epoll_create1(0));
  std::vector<Connection> connections(connection_count);
  for (std::size_t index = 0; index < connection_count; ++index) {
    Connection& connection = connections[index];
    connection.open(ports[index % ports.size()]);
    connection.protocol = protocol_named(protocol);
    epoll_event interest{EPOLLIN, {&connection}};
    epoll_ctl(poller.get(), EPOLL_CTL_ADD, connection.socket.get(), &interest);
  }

  const Clock::time_point start = Clock::now();
  const std::clock_t cpu_start = std::clock();
  for (Connection& connection : connections) {
    workload.issue(connection);
    connection.flush();
  }
  std::vector<double> latencies;
  std::array<epoll_event, 64> events{};
  while (latencies.size() < workload.issued()) {
    const int count = epoll_wait(poller.get(), events.data(), events.size(), reply_timeout_ms);
    if (count == 0) give_up("no reply came");
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      Connection& connection = *static_cast<Connection*>(event.data.ptr);
      if (connection.receive()) {
        const Clock::time_point now = Clock::now();
        latencies.push_back(Seconds(now - connection.sent).count());
        if (now - start < duration) workload.issue(connection);
      }
      connection.flush();
    }
  }
  if (workload.unfilled()) give_up("the keys were not all written in time");

  const double seconds = Seconds(Clock::now() - start).count();
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  std::ranges::sort(latencies);
  const std::size_t count = latencies.size();
  fmt::print(R"({{"requests":{},"per_second":{:.0f},"p50_ms":{:.2f},"p99_ms":{:.2f},"generator_cores":{:.2f}}}{})",
             count, static_cast<double>(count) / seconds, latencies[count / 2] * 1e3, latencies[count * 99 / 100] * 1e3,
             cpu_seconds / seconds, '\n');
}

}  // namespace
}  // namespace dendro::bench

int main(int argc, char** argv) {
  using dendro::parse_unsigned;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto number = [&](std::size_t index) { return parse_unsigned(words[index]).value_or(0); };
  if (words.size() < 7 || !dendro::bench::protocol_named(words[0]) ||
      !std::set<std::string>{"fill", "put", "get", "get1", "count", "add"}.contains(words[1]) || number(2) == 0 ||
      number(3) > 10'000'000 || number(4) == 0) {
    fmt::print(stderr,
               "usage: bench_load dendro|etcd|valkey|mongodb fill|put|get|get1|count|add KEYS BYTES CONNECTIONS "
               "SECONDS PORT...\n");
    return 2;
  }
  dendro::bench::run(words[0], {words[1], number(2), number(3)}, number(4), std::chrono::seconds(number(5)),
                     std::span(words).subspan(6));
}
