#pragma once

#include "http/message/parser.h"
#include "http/runtime/socket.h"
#include "http/server/exchange.h"

namespace dendro {

// A client's connection, which is the exchange for each of its requests in turn.
class Connection final : public Exchange {
 public:
  // While `draining` is true, a response is the last.
  Connection(EventLoop& loop, Descriptor descriptor, const bool& draining)
      : loop_(loop), socket_(loop, std::move(descriptor)), draining_(draining) {}

  // False if none will come. A malformed one has then been answered.
  Task<bool> next_request();
  // Answers, as the last response.
  void refuse(int status, std::string_view reason);
  // False if the connection can carry no further request.
  bool end_response();
  // Sends what is left, and lets the client read it.
  Task<> close();
  Socket& socket() { return socket_; }

  const Head& request() const override { return parser_.head(); }
  Task<Result<bool>> read(std::string& out) override;
  void add_header(std::string_view name, std::string_view value) override { append_header(headers_, name, value); }
  void respond(int status, std::string_view content_type, std::string_view body) override;
  Task<> flush() override;
  void begin(int status, std::string_view content_type) override;
  Task<Status> write(std::string_view bytes) override;
  void abort() override;
  bool responded() const override { return state_ != State::unanswered; }
  bool client_closed() const override { return socket_.ended(); }

 private:
  enum class State : std::uint8_t { unanswered, streaming, answered, aborted };

  Result<std::size_t> parse(std::string& body);
  // All of the response's head but its framing and the empty line.
  std::string& start_head(int status, std::string_view content_type);
  bool wants_body() const { return request().method != "HEAD"; }

  EventLoop& loop_;
  Socket socket_;
  const bool& draining_;
  MessageParser parser_{MessageParser::Kind::request};
  std::string headers_;
  State state_ = State::unanswered;
  std::optional<Error> malformed_;
  bool body_requested_ = false;
  bool last_ = false;
};

}  // namespace dendro
