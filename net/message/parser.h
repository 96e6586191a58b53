#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "net/message/headers.h"

namespace dendro {

// Reads HTTP/1.x messages, one after another, from bytes that arrive in pieces.
class MessageParser {
 public:
  enum class Kind : std::uint8_t { request, response, response_to_head };

  explicit MessageParser(Kind kind);
  ~MessageParser();

  // Gets ready for the next message.
  void reset(Kind kind);
  // Returns how much of `input` it used; pass the rest again, with more. Stops at the end of the head, and of the
  // message. Appends what it finds of the body to `body`. Errc::too_large means that the head is past a limit.
  Result<std::size_t> feed(std::string_view input, std::string& body);
  // The peer has closed, after the head. That ends a response of no stated length, and fails any other.
  Status end_of_input();

  bool head_done() const { return progress_.head_done; }
  bool done() const { return progress_.done; }
  const MessageHead& head() const { return progress_.head; }

 private:
  struct Progress {
    MessageHead head;
    std::string* body = nullptr;
    std::size_t head_bytes = 0;
    bool head_done = false;
    bool done = false;
  };
  template <bool IsRequest>
  class Beast;
  struct Parsers;

  Progress progress_;
  std::unique_ptr<Parsers> parsers_;
};

// "Not Found".
std::string_view reason_phrase(int status);

}  // namespace dendro
