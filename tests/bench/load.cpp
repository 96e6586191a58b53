// A closed-loop load of objects for servers on loopback: one thread, and 64 connections with one request each.
// Every reply is checked, values byte for byte, and the first wrong one ends the run. Prints one line of JSON.
//
//   bench_load dendro|etcd fill|put|get|count|add KEYS SECONDS PORT...
//
// "fill" writes each key once, within SECONDS. "put" and "get" pick keys at random for that long. So do "count",
// which increments counters of the bucket type "count", and "add", which adds new elements to sets of the type "add".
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

#include "base/bytes.h"
#include "base/hash.h"
#include "http/runtime/address.h"

namespace dendro {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::size_t connection_count = 64;
constexpr std::size_t value_bytes = 256;
constexpr int reply_timeout_ms = 15'000;

[[noreturn]] void give_up(std::string_view why, std::string_view detail = {}) {
  fmt::print(stderr, "{}: {} {}\n", why, in_quotes(detail),
             in_quotes(detail.substr(detail.size() - std::min<std::size_t>(detail.size(), 100))));
  std::exit(1);
}

struct Operation {
  bool is_put = false;
  std::string key;
  std::string_view value;  // To store, or to expect.
  std::string_view datatype;
  std::string update;  // Of that.
};

// One connection's side of a protocol. It does the least that it can, to leave the cores to the servers.
class Protocol {
 public:
  virtual ~Protocol() = default;
  virtual void request(const Operation& operation, std::string& output) = 0;
  // Takes what it can from `input`, and is true once that has included the whole reply.
  virtual bool reply(const Operation& operation, std::string& input, std::string& output) = 0;
};

class Dendro final : public Protocol {
  void request(const Operation& operation, std::string& output) override {
    if (!operation.datatype.empty()) {
      output += fmt::format(
          "POST /types/{}/buckets/bench/datatypes/{} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
          "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
          operation.datatype, operation.key, operation.update.size(), operation.update);
      return;
    }
    output.append(operation.is_put ? "PUT" : "GET").append(" /buckets/bench/keys/").append(operation.key);
    output.append(" HTTP/1.1\r\nHost: 127.0.0.1\r\n");
    if (operation.is_put) {
      output.append("Content-Type: application/octet-stream\r\nContent-Length: ").append(std::to_string(value_bytes));
      output.append("\r\n\r\n").append(operation.value);
    } else {
      output.append("\r\n");
    }
  }

  bool reply(const Operation& operation, std::string& input, std::string&) override {
    const std::size_t head_end = input.find("\r\n\r\n");
    if (head_end == std::string::npos) return false;
    if (!input.starts_with(operation.is_put ? "HTTP/1.1 204" : "HTTP/1.1 200")) give_up("wrong status", input);
    const std::string_view body = std::string_view(input).substr(head_end + 4);
    const std::string_view expected = operation.is_put ? "" : operation.value;
    if (body.size() < expected.size()) return false;
    if (body != expected) give_up("wrong value", input);
    input.clear();
    return true;
  }
};

// gRPC, which is etcd's fastest interface. Its reads are linearizable.
class Etcd final : public Protocol {
  enum Frame : char { data = 0, headers = 1, reset = 3, settings = 4, ping = 6, go_away = 7, window_update = 8 };
  static constexpr char ends_or_acknowledges = 1;
  static constexpr char ends_headers = 4;
  static constexpr std::size_t frame_head_bytes = 9;

  static std::string big_endian(std::uint32_t number) {
    std::string bytes;
    append_big_endian(bytes, number);
    return bytes;
  }
  static std::string frame(Frame type, char flags, std::uint32_t stream, std::string_view body) {
    return (big_endian(body.size()).substr(1) + static_cast<char>(type) + flags + big_endian(stream)).append(body);
  }
  static std::string short_text(std::string_view text) {
    return std::string(1, static_cast<char>(text.size())).append(text);
  }

  void request(const Operation& operation, std::string& output) override {
    std::string fields = "\x83\x86";  // POST and http, in HPACK's static table.
    if (next_stream_ == 1) {
      output += "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings, 0, 0, "") +
                frame(window_update, 0, 0, big_endian(1U << 30U));
      const auto index = [&](std::string_view name, std::string_view value) {
        fields += '\x40' + short_text(name) + short_text(value);
      };
      index(":path", operation.is_put ? "/etcdserverpb.KV/Put" : "/etcdserverpb.KV/Range");
      index(":authority", "127.0.0.1");
      index("content-type", "application/grpc");
      index("te", "trailers");
    } else {
      fields += "\xc1\xc0\xbf\xbe";  // Those four, by their indexes.
    }
    static_assert(value_bytes == 256, "its length is written out below, as a protobuf varint");
    std::string message = '\x0a' + short_text(operation.key);
    if (operation.is_put) message.append("\x12\x80\x02").append(operation.value);
    output += frame(headers, ends_headers, next_stream_, fields);
    output += frame(data, ends_or_acknowledges, next_stream_, '\0' + big_endian(message.size()) + message);
    next_stream_ += 2;
    answer_.clear();
  }

  bool reply(const Operation& operation, std::string& input, std::string& output) override {
    bool done = false;
    while (input.size() >= frame_head_bytes) {
      const std::size_t size = load_big_endian<std::uint32_t>(input) >> 8U;
      if (input.size() < frame_head_bytes + size) break;
      const std::string_view body = std::string_view(input).substr(frame_head_bytes, size);
      const auto type = static_cast<Frame>(input[3]);
      const bool flagged = (input[4] & ends_or_acknowledges) != 0;
      if (type == data) answer_ += body;
      if (type == reset || type == go_away) give_up("the stream was reset", input);
      if ((type == settings || type == ping) && !flagged)
        output += frame(type, ends_or_acknowledges, 0, type == ping ? body : "");
      done = done || (type == headers && flagged);
      input.erase(0, frame_head_bytes + size);
    }
    // A call that failed has no message.
    if (done && (operation.is_put ? answer_.empty() : answer_.find(operation.value) == std::string::npos)) {
      give_up("wrong reply", answer_);
    }
    return done;
  }

  std::uint32_t next_stream_ = 1;
  std::string answer_;
};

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
    static std::array<char, 8192> buffer;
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
  Workload(std::string kind, std::uint64_t keys) : kind_(std::move(kind)), keys_(keys) {
    for (std::uint64_t word = 0; word < (1U << 21U); ++word) append_big_endian(values_, mix64(word));
  }
  std::uint64_t issued() const { return issued_; }
  bool unfilled() const { return kind_ == "fill" && issued_ < keys_; }

  void issue(Connection& connection) {
    if (kind_ == "fill" && issued_ == keys_) return;
    const std::uint64_t key = kind_ == "fill" ? issued_ : random_() % keys_;
    const auto value = std::string_view(values_).substr(mix64(key) % (values_.size() - value_bytes), value_bytes);
    connection.operation = {kind_ != "get", "key" + std::to_string(100'000'000 + key), value};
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
  std::string values_;
  std::mt19937_64 random_{std::random_device()()};
  std::uint64_t issued_ = 0;
};

void run(bool is_etcd, Workload workload, Seconds duration, std::span<const std::string> ports) {
  const Descriptor poller(epoll_create1(0));
  std::vector<Connection> connections(connection_count);
  for (std::size_t index = 0; index < connection_count; ++index) {
    Connection& connection = connections[index];
    connection.open(ports[index % ports.size()]);
    connection.protocol = is_etcd ? std::unique_ptr<Protocol>(std::make_unique<Etcd>()) : std::make_unique<Dendro>();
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
  std::array<epoll_event, connection_count> events{};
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
}  // namespace dendro

int main(int argc, char** argv) {
  using dendro::parse_unsigned;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 5 || (words[0] != "dendro" && words[0] != "etcd") ||
      !std::set<std::string>{"fill", "put", "get", "count", "add"}.contains(words[1]) ||
      parse_unsigned(words[2]).value_or(0) == 0 || !parse_unsigned(words[3])) {
    fmt::print(stderr, "usage: bench_load dendro|etcd fill|put|get|count|add KEYS SECONDS PORT...\n");
    return 2;
  }
  dendro::run(words[0] == "etcd", {words[1], *parse_unsigned(words[2])},
              std::chrono::seconds(*parse_unsigned(words[3])), std::span(words).subspan(4));
}
