#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/runtime.h"
#include "base/task.h"
#include "net/message/headers.h"
#include "service/requester.h"

namespace dendro {

// One request and its response, as a handler sees them. Used on one loop, with one call awaited at a time. The first
// read() answers "Expect: 100-continue".
class Exchange : public Requester {
 public:
  virtual const MessageHead& request() const = 0;

  std::optional<std::uint64_t> announced_bytes() const final { return request().content_length; }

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
  // The status that it has responded with.
  virtual int status() const = 0;
};

}  // namespace dendro
