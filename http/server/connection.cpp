#include "http/server/connection.h"

#include <array>
#include <charconv>

#include "base/limits_http.h"
#include "base/text.h"

namespace dendro {
namespace {

std::string& append_number(std::string& out, std::size_t number, int base = 10) {
  std::array<char, 20> digits{};
  return out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, base).ptr);
}

}  // namespace

Connection::Wait::Wait(Connection& waiting) : connection(waiting), since(waiting.loop_.now()) {
  connection.wait_ = this;
  connection.commons_.waits.push_back(*this);
}

Task<bool> Connection::next_request() {
  parser_.reset(MessageParser::Kind::request);
  state_ = State::unanswered;
  body_requested_ = false;
  patience_ = limits::stall_timeout;
  if (socket_.unsent() >= limits::pipelined_bytes) co_await flush_below(limits::pipelined_bytes);

  const Wait wait(*this);
  Duration deadline = wait.since + limits::idle_timeout;
  std::size_t head_bytes = 0;
  std::string no_body;
  for (bool begun = false; socket_.failure() == nullptr;) {
    // Some clients send an empty line after a body.
    while (request().method.empty() && socket_.input().starts_with("\r\n")) socket_.consume(2);
    if (socket_.input() != "\r" || !request().method.empty()) {
      const auto used = parse(no_body);
      if (!used) {
        refuse(used.error().code == Errc::too_large ? 431 : 400, used.error().message);
        break;
      }
      largest_head_ = std::max(largest_head_, head_bytes += *used);
    }
    if (parser_.head_done()) co_return true;
    if (!begun && (head_bytes > 0 || !socket_.input().empty())) {
      begun = true;
      deadline = loop_.now() + limits::head_timeout;
    }
    if (socket_.ended()) {
      if (begun) refuse(400, "the request's headers did not end with an empty line");
      break;
    }
    if (loop_.now() >= deadline) {
      if (begun)
        refuse(408, fmt::format("the request's headers did not end within {} s", limits::head_timeout.count()));
      break;
    }
    co_await socket_.wait(deadline, limits::unread_bytes);
  }
  co_return false;
}

Result<std::size_t> Connection::parse(std::string& body) {
  if (malformed_) return *malformed_;
  Result<std::size_t> used = parser_.feed(socket_.input(), body);
  if (used) {
    socket_.consume(*used);
  } else {
    malformed_ = used.error();
  }
  return used;
}

Task<Result<bool>> Connection::read(std::string& out) {
  if (!std::exchange(body_requested_, true) && !parser_.done() && !responded() && request().http_1_1 &&
      equals_ignoring_case(request().headers.find("Expect").value_or(""), "100-continue")) {
    socket_.output() += "HTTP/1.1 100 Continue\r\n\r\n";
  }
  const std::size_t size_before = out.size();
  std::optional<Wait> wait;
  while (true) {
    CO_TRY(parse(out));
    if (out.size() > size_before) break;
    if (parser_.done()) co_return false;
    if (socket_.ended()) CO_TRY(parser_.end_of_input());
    if (!wait) wait.emplace(*this);
    if (wait->length() >= patience_) {
      co_return error(Errc::invalid, "the request's body fell {} s behind the least rate, {} bytes a second",
                      limits::stall_timeout.count(), limits::body_bytes_per_second);
    }
    co_await socket_.wait(wait->since + patience_, limits::unread_bytes);
  }
  const Duration earned = Duration(std::chrono::seconds(out.size() - size_before)) / limits::body_bytes_per_second;
  patience_ =
      std::min<Duration>(patience_ - (wait ? wait->length() : Duration::zero()) + earned, limits::stall_timeout);
  co_return true;
}

std::string& Connection::start_head(int status, std::string_view content_type) {
  INVARIANT(!responded());
  // Behind a body that nobody read, the next request cannot be found.
  last_ = last_ || commons_.draining || !parser_.done() || !request().keep_alive;
  status_ = status;
  std::string& out = socket_.output();
  append_number(out.append("HTTP/1.1 "), status).append(" ").append(reason_phrase(status));
  out.append("\r\nDate: ").append(http_date(loop_.wall_clock())).append("\r\n");
  if (last_ || !request().http_1_1) out.append(last_ ? "Connection: close\r\n" : "Connection: keep-alive\r\n");
  if (!content_type.empty()) append_header(out, "Content-Type", content_type);
  if (std::exchange(sandboxed_, true) && status != 204)
    out.append("Content-Security-Policy: sandbox; default-src 'none'\r\n");
  if (status != 204) out.append("X-Content-Type-Options: nosniff\r\n");
  out.append(headers_);
  headers_.clear();
  return out;
}

void Connection::allow_content(std::string_view policy) {
  add_header("Content-Security-Policy", policy);
  sandboxed_ = false;
}

void Connection::respond(int status, std::string_view content_type, std::string_view body) {
  if (std::string unread; parser_.head_done() && !parser_.done()) last_ = !parse(unread) || last_;
  std::string& out = start_head(status, content_type);
  const bool has_body = status != 204 && status != 304;
  if (has_body) append_number(out.append("Content-Length: "), body.size()).append("\r\n");
  out.append("\r\n");
  if (has_body && wants_body()) out.append(body);
  state_ = State::answered;
}

Task<> Connection::flush() { return flush_below(limits::unsent_bytes); }

Task<> Connection::flush_below(std::size_t bytes) {
  const Wait wait(*this);
  while (socket_.unsent() >= bytes && socket_.failure() == nullptr) {
    co_await socket_.wait(Duration::max(), limits::unread_bytes);
  }
}

void Connection::refuse(int status, std::string_view reason) {
  last_ = true;
  respond(status, "text/plain; charset=utf-8", fmt::format("{}\n", reason));
}

void Connection::begin(int status, std::string_view content_type) {
  // HTTP/1.0 has no chunks, so the close ends the body. Until that is whole, any close must be a reset.
  if (!request().http_1_1) {
    last_ = true;
    socket_.reset_on_close(true);
  }
  start_head(status, content_type).append(request().http_1_1 ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
  state_ = State::streaming;
}

Task<Status> Connection::write(std::string_view bytes) {
  INVARIANT(state_ == State::streaming);
  if (!bytes.empty() && wants_body()) {
    std::string& out = socket_.output();
    if (request().http_1_1) append_number(out, bytes.size(), 16).append("\r\n");
    out.append(bytes).append(request().http_1_1 ? "\r\n" : "");
  }
  co_await flush();
  if (socket_.failure() != nullptr) co_return error(Errc::unavailable, "the client is gone: {}", socket_.failure());
  co_return ok;
}

void Connection::abort() {
  if (state_ == State::streaming) state_ = State::aborted;
}

Duration Connection::stalled_for() const {
  return wait_ != nullptr ? std::min(wait_->length(), loop_.now() - socket_.progressed()) : Duration::zero();
}

void Connection::drop(std::string_view reason) {
  if (wait_ != nullptr) wait_->unlink();
  socket_.give_up(reason);
}

bool Connection::end_response() {
  INVARIANT(responded());
  if (state_ == State::streaming && request().http_1_1 && wants_body()) socket_.output() += "0\r\n\r\n";
  return !last_ && state_ != State::aborted;
}

Task<> Connection::close() {
  const Wait wait(*this);
  while (socket_.unsent() > 0 && socket_.failure() == nullptr) {
    socket_.consume(socket_.input().size());  // A client may not read until it has sent everything.
    co_await socket_.wait(Duration::max(), limits::unread_bytes);
  }
  if (!request().http_1_1 && (state_ == State::streaming || state_ == State::aborted)) {
    if (state_ == State::aborted || socket_.failure() != nullptr) co_return;
    socket_.reset_on_close(false);  // The kernel has the whole body now, and delivers it even if this process dies.
  }
  // Closing with input unread would reset the connection, and the client could lose the response.
  socket_.end_output();
  const Duration deadline = loop_.now() + limits::linger_timeout;
  while (!socket_.ended() && loop_.now() < deadline) {
    socket_.consume(socket_.input().size());
    co_await socket_.wait(deadline, limits::unread_bytes);
  }
}

}  // namespace dendro
