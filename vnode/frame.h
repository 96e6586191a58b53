// The fixed headers of the frames between nodes. A msgpack message follows each. See docs/formats.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "ring/document/document.h"

namespace dendro {

enum class MessageType : std::uint8_t {
  ping = 1,
  exchange = 2,
  join = 3,
  prepare = 4,
  accept = 5,
  report = 6,
  level = 7,
  // These touch data, and are served only under the fence that they were sent under.
  read = 16,
  apply = 17,
  update = 18,
  scan = 19,
  list = 20,
  pull = 21,
  sums = 22,
  drop = 23,
  buckets = 24,
  screen = 25,
  reindex = 26,
  usage = 27,
  catalogue = 28,
  order = 29
};

constexpr bool is_fenced(MessageType type) { return type >= MessageType::read; }

constexpr bool orders_changes(MessageType type) { return type == MessageType::update || type == MessageType::order; }

struct RequestHeader {
  MessageType type{};
  std::uint64_t call = 0;  // Grows along a link.
  NodeId from{};
  NodeId to{};  // Zero for whichever node has the address.
  std::uint64_t epoch = 0;
  std::uint64_t fence = 0;
};

struct ReplyHeader {
  std::uint8_t code = 0;  // Zero, or an Errc, whose message is then the body.
  std::uint64_t call = 0;
  std::uint64_t epoch = 0;
};

// Both replace the contents of `out`.
void write_header(const RequestHeader& header, std::string& out);
void write_header(const ReplyHeader& header, std::string& out);
// Both take the header off the front of `frame`.
Result<RequestHeader> take_request_header(std::string_view& frame);
Result<ReplyHeader> take_reply_header(std::string_view& frame);

}  // namespace dendro
