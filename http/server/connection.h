#pragma once

#include "http/server/exchange.h"
#include "net/message/parser.h"
#include "net/runtime/socket.h"

namespace dendro {

// A client's connection, which is the exchange for each of its requests in turn.
class Connection final : public Exchange {
 public:
  // A time for which a connection waits for its client: to begin a request, to send more of it, or to read.
  class Wait : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
   public:
    explicit Wait(Connection& waiting);
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { connection.wait_ = nullptr; }

    Duration length() const { return connection.loop_.now() - since; }

    Connection& connection;
    const Duration since;
  };

  // What the connections of one loop have in common.
  struct Commons {
    EventLoop& loop;
    const TlsServer* tls = nullptr;
    bool draining = false;                                                              // Makes each response the last.
    boost::intrusive::list<Wait, boost::intrusive::constant_time_size<false>> waits{};  // The oldest first.
  };

  Connection(Commons& commons, Descriptor descriptor)
      : commons_(commons), loop_(commons.loop), socket_(loop_, std::move(descriptor), commons.tls) {}

  // False if none will come. A malformed one has then been answered.
  Task<bool> next_request();
  // Answers, as the last response.
  void refuse(int status, std::string_view reason);
  // False if the connection can carry no further request.
  bool end_response();
  // Sends what is left, and lets the client read it.
  Task<> close();
  Socket& socket() { return socket_; }
  std::size_t held_bytes() const { return socket_.held_bytes() + largest_head_; }

  const MessageHead& request() const override { return parser_.head(); }
  Task<Result<bool>> read(std::string& out) override;
  void add_header(std::string_view name, std::string_view value) override { append_header(headers_, name, value); }
  void allow_content(std::string_view policy) override;
  void respond(int status, std::string_view content_type, std::string_view body) override;
  Task<> flush() override;
  void begin(int status, std::string_view content_type) override;
  Task<Status> write(std::string_view bytes) override;
  void abort() override;
  bool responded() const override { return state_ != State::unanswered; }
  bool client_closed() const override { return socket_.ended(); }
  int status() const override { return status_; }
  std::string client() const override { return socket_.remote_host(); }
  Duration stalled_for() const override;
  void drop(std::string_view reason) override;

 private:
  enum class State : std::uint8_t { unanswered, streaming, answered, aborted };

  Task<> flush_below(std::size_t bytes);
  Result<std::size_t> parse(std::string& body);
  // All of the response's head but its framing and the empty line.
  std::string& start_head(int status, std::string_view content_type);
  bool wants_body() const { return request().method != "HEAD"; }

  Commons& commons_;
  EventLoop& loop_;
  Socket socket_;
  Wait* wait_ = nullptr;
  MessageParser parser_{MessageParser::Kind::request};
  std::string headers_;
  std::size_t largest_head_ = 0;  // The parser keeps that much memory.
  Duration patience_{};           // How much longer the body may keep its reader waiting.
  int status_ = 0;
  State state_ = State::unanswered;
  std::optional<Error> malformed_;
  bool body_requested_ = false;
  bool sandboxed_ = true;
  bool last_ = false;
};

}  // namespace dendro
