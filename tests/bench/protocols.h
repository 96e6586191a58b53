// What bench_load says to each kind of server.
#pragma once

#include <memory>

#include "base/bytes.h"
#include "base/text.h"

namespace dendro::bench {

[[noreturn]] inline void give_up(std::string_view why, std::string_view detail = {}) {
  fmt::print(stderr, "{}: {} {}\n", why, in_quotes(detail),
             in_quotes(detail.substr(detail.size() - std::min<std::size_t>(detail.size(), 100))));
  std::exit(1);
}

struct Operation {
  bool is_put = false;
  bool from_one = false;  // A read needs no quorum.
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
    output.append(operation.from_one ? "?r=1" : "").append(" HTTP/1.1\r\nHost: 127.0.0.1\r\n");
    if (operation.is_put) {
      output.append("Content-Type: application/octet-stream\r\nContent-Length: ")
          .append(std::to_string(operation.value.size()));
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
    INVARIANT(operation.value.size() == 256);  // Its length is written out below, as a protobuf varint.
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

// A write waits until the primary and one replica have synced it.
class Valkey final : public Protocol {
  void request(const Operation& operation, std::string& output) override {
    output += fmt::format("*{}\r\n$3\r\n{}\r\n${}\r\n{}\r\n", operation.is_put ? 3 : 2,
                          operation.is_put ? "SET" : "GET", operation.key.size(), operation.key);
    if (operation.is_put)
      output += fmt::format("${}\r\n{}\r\nWAITAOF 1 1 0\r\n", operation.value.size(), operation.value);
  }

  bool reply(const Operation& operation, std::string& input, std::string&) override {
    if (!input.starts_with(operation.is_put ? '+' : '$') || input.starts_with("$-")) give_up("wrong reply", input);
    const std::size_t size =
        operation.is_put ? std::string_view("+OK\r\n*2\r\n:1\r\n:1\r\n").size() : operation.value.size() + 8;
    if (input.size() < size) return false;
    if (operation.is_put ? input.ends_with(":0\r\n") : input.compare(6, operation.value.size(), operation.value) != 0)
      give_up("wrong reply", input);
    input.clear();
    return true;
  }
};

// Upserts by _id that a majority has journalled, and reads of what a majority has.
class Mongodb final : public Protocol {
  static std::string little_endian(std::size_t number) {
    std::string bytes(sizeof(std::uint32_t), '\0');
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<std::uint32_t>(number));
    return bytes;
  }
  static std::string member(char type, const std::string& name, const std::string& data) {
    return type + name + '\0' + data;
  }
  static std::string document(const std::string& members) { return little_endian(members.size() + 5) + members + '\0'; }
  static std::string text(const std::string& name, const std::string& value) {
    return member(2, name, little_endian(value.size() + 1) + value + '\0');
  }
  static std::string object(const std::string& name, const std::string& members) {
    return member(3, name, document(members));
  }
  static std::string yes(const std::string& name) { return member(8, name, "\1"); }

  void request(const Operation& operation, std::string& output) override {
    constexpr std::size_t op_msg = 2013;
    const std::string id = text("_id", operation.key);
    std::string command;
    if (operation.is_put) {
      const std::string value =
          member(5, "v", little_endian(operation.value.size()) + '\0' + std::string(operation.value));
      command = text("update", "kv") +
                member(4, "updates", document(object("0", object("q", id) + object("u", value) + yes("upsert")))) +
                object("writeConcern", text("w", "majority") + yes("j"));
    } else {
      command = text("find", "kv") + object("filter", id) + member(16, "limit", little_endian(1)) + yes("singleBatch") +
                object("readConcern", text("level", "majority"));
    }
    const std::string message = little_endian(1) + little_endian(0) + little_endian(op_msg) + little_endian(0) + '\0' +
                                document(command + text("$db", "bench"));
    output += little_endian(message.size() + sizeof(std::uint32_t)) + message;
  }

  bool reply(const Operation& operation, std::string& input, std::string&) override {
    if (!input.starts_with(little_endian(input.size()))) return false;
    const std::string expected = operation.is_put ? member(16, "n", little_endian(1)) : std::string(operation.value);
    if (input.find("errmsg") != std::string::npos || input.find(expected) == std::string::npos)
      give_up("wrong reply", input);
    input.clear();
    return true;
  }
};

// Null for an unknown name.
inline std::unique_ptr<Protocol> protocol_named(std::string_view name) {
  if (name == "dendro") return std::make_unique<Dendro>();
  if (name == "etcd") return std::make_unique<Etcd>();
  if (name == "valkey") return std::make_unique<Valkey>();
  return name == "mongodb" ? std::make_unique<Mongodb>() : nullptr;
}

}  // namespace dendro::bench
