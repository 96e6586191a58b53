#pragma once

#include <coroutine>
#include <string>
#include <string_view>

#include "net/runtime/address.h"
#include "net/runtime/event_loop.h"
#include "net/security/tls.h"

namespace dendro {

// A TCP connection with buffers both ways, driven by one task that looks at its state and then waits for a change.
// All that is queued in one turn of the loop leaves in one write. No call here resumes that task.
class Socket final : private LoopClient {
 public:
  // With `tls`, it speaks that unless the first byte to arrive shows that the client does not: ask tls().
  Socket(EventLoop& loop, Descriptor connected, const TlsServer* tls);
  // Starts to connect. What is queued meanwhile leaves afterwards. `tls` may be null.
  Socket(EventLoop& loop, const SocketAddress& address, std::unique_ptr<TlsSession> tls);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  // Closes at once, and drops what is unsent.
  ~Socket() override;

  // Lasts until the next wait().
  std::string_view input() const { return std::string_view(input_).substr(consumed_); }
  void consume(std::size_t size) { consumed_ += size; }
  // Append to it.
  std::string& output();
  std::size_t unsent() const;

  // True once no more input will come.
  bool ended() const { return ended_; }
  // Why nothing more can be sent either. Null while all is well.
  const char* failure() const { return failure_.empty() ? nullptr : failure_.c_str(); }
  std::string why_ended() const { return failure_.empty() ? "it closed the connection" : failure_; }
  const TlsSession* tls() const { return tls_.get(); }
  // The other end's IP address, or nothing if it is gone.
  std::string remote_host() const;
  // When the other end last took some output, or there was none. Coarse.
  Duration progressed() const { return progressed_; }
  // The memory of its buffers.
  std::size_t held_bytes() const;

  struct Change : std::suspend_always {
    std::coroutine_handle<>& waiter;
    void await_suspend(std::coroutine_handle<> task) const { waiter = task; }
  };
  // Resumes when anything above may have changed, or soon after `deadline`. Reads on while input() has fewer bytes
  // than `wanted`. Output that makes no progress for limits::stall_timeout fails the socket.
  Change wait(Duration deadline, std::size_t wanted);

  // Tells the peer that nothing more will come. Requires that nothing is unsent.
  void end_output();
  // Whether the close will look like a failure to the peer, and drop what the kernel has yet to send. The kernel keeps
  // this setting, so it also holds if the process is killed.
  void reset_on_close(bool reset);
  // Fails the socket, and drops what has arrived.
  void give_up(std::string_view reason);

 private:
  struct Handle;
  explicit Socket(EventLoop& loop);
  void on_turn_end() override;
  void on_deadline() override { resume(); }
  void on_tick() override;
  void on_open(int status);
  void on_read(ssize_t size, const char* bytes);
  void on_written(int status);
  void flush();
  void adjust_reading();
  void take(std::string_view arrived);
  void fail(std::string_view reason);
  void fail(int status) { fail(uv_strerror(status)); }
  void resume();
  int descriptor() const;

  EventLoop& loop_;
  Handle* handle_;  // Outlives the socket, until libuv has closed it.
  std::string input_;
  std::size_t consumed_ = 0;
  std::size_t wanted_;
  std::string output_;
  const TlsServer* tls_offer_ = nullptr;  // Until the first byte has arrived.
  std::unique_ptr<TlsSession> tls_;
  std::string sealed_;  // What TLS has made of earlier output.
  std::size_t handshake_bytes_ = 0;
  std::size_t unwritten_at_tick_ = 0;
  Duration progressed_{};
  std::coroutine_handle<> waiter_;
  std::string failure_;
  bool open_ = false;
  bool reading_ = false;
  bool ended_ = false;
  bool used_since_tick_ = false;
};

}  // namespace dendro
