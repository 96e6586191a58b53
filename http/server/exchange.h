#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/runtime.h"
#include "base/task.h"
#include "net/message/headers.h"

namespace dendro {

// One request and its response, as a handler sees them. Used on one loop, with one call awaited at a time.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual const MessageHead& request() const = 0;

  // Appends the next piece of the request's body to `out`: at least a byte, and at most about limits::unread_bytes.
  // False, with nothing appended, at its end. The client is held back while nobody reads, and the first call answers
  // "Expect: 100-continue". Fails if the body is malformed, cut short or stalled.
  virtual Task<Result<bool>> read(std::string& out) = 0;
  // The whole body. Errc::too_large past `limit`, as early as that is known.
  Task<Result<std::string>> read_all(std::size_t limit);

  // For the response that respond() or begin() then sends. Not for Content-Type or the framing headers.
  virtual void add_header(std::string_view name, std::string_view value) = 0;
  // Lets the response run in a browser, under this Content-Security-Policy. Any other is sandboxed, so that a stored
  // page can neither run script nor share the console's origin.
  virtual void allow_content(std::string_view policy) = 0;
  // Sends a whole response. An empty `content_type` is left out, as is the body in answer to HEAD.
  virtual void respond(int status, std::string_view content_type = {}, std::string_view body = {}) = 0;
  // Waits until less than limits::unsent_bytes of the response is left to send, or the client has gone or stalled.
  virtual Task<> flush() = 0;

  // Starts a streamed response, which ends when the handler returns.
  virtual void begin(int status, std::string_view content_type) = 0;
  // Copies `bytes`, and waits while the client is behind. Fails once the client has gone or stalled.
  virtual Task<Status> write(std::string_view bytes) = 0;
  // Cuts a streamed response off, so that every client sees an error.
  virtual void abort() = 0;
  // True after respond() or begin().
  virtual bool responded() const = 0;
  // True once the client has closed the connection, or just its sending half.
  virtual bool client_closed() const = 0;

  // The status that it has responded with.
  virtual int status() const = 0;
  // The client's IP address.
  virtual std::string client() const = 0;
  // How long the present call has waited for the client to take any of the response. Zero if none does.
  virtual Duration stalled_for() const = 0;
  // Breaks the connection off, so that the present call, and each later one, fails. Any task of the loop may call it.
  virtual void drop(std::string_view reason) = 0;
};

}  // namespace dendro
