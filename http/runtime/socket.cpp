#include "http/runtime/socket.h"

#include "base/limits_http.h"

namespace dendro {
namespace {

constexpr std::size_t idle_buffer_bytes = 4 * limits::kib;

uv_buf_t buffer_of(std::string& bytes, std::size_t from) { return {bytes.data() + from, bytes.size() - from}; }

}  // namespace

struct Socket::Handle {
  uv_tcp_t tcp{};
  uv_connect_t connect{};
  uv_write_t write{};
  std::string writing;  // Not empty while libuv holds it.
  Socket* socket = nullptr;

  uv_stream_t* stream() { return reinterpret_cast<uv_stream_t*>(&tcp); }
  uv_handle_t* base() { return reinterpret_cast<uv_handle_t*>(&tcp); }
  // Null once it is destroyed.
  template <class Stream>
  static Socket* socket_of(Stream* stream) {
    return static_cast<Handle*>(stream->data)->socket;
  }
};

Socket::Socket(EventLoop& loop) : loop_(loop), handle_(new Handle{.socket = this}), wanted_(limits::unread_bytes) {
  INVARIANT(uv_tcp_init(loop.handle(), &handle_->tcp) == 0);
  handle_->tcp.data = handle_;
  uv_tcp_nodelay(&handle_->tcp, 1);
}

Socket::Socket(EventLoop& loop, Descriptor connected) : Socket(loop) {
  const int status = uv_tcp_open(&handle_->tcp, connected.get());
  if (status == 0) connected.release();
  on_open(status);
}

Socket::Socket(EventLoop& loop, const SocketAddress& address) : Socket(loop) {
  const int status =
      uv_tcp_connect(&handle_->connect, &handle_->tcp, address.get(), [](uv_connect_t* request, int result) {
        if (Socket* socket = Handle::socket_of(request->handle)) socket->on_open(result);
      });
  if (status != 0) fail(status);
}

Socket::~Socket() {
  handle_->socket = nullptr;
  uv_close(handle_->base(), [](uv_handle_t* closed) { delete static_cast<Handle*>(closed->data); });
}

std::string& Socket::output() {
  loop_.at_turn_end(*this);
  return output_;
}

std::size_t Socket::unsent() const { return output_.size() + handle_->writing.size(); }

Socket::Change Socket::wait(Duration deadline, std::size_t wanted) {
  INVARIANT(!waiter_);
  wanted_ = wanted;
  adjust_reading();
  loop_.set_deadline(*this, deadline);
  return {{}, waiter_};
}

void Socket::end_output() { shutdown(descriptor(), SHUT_WR); }

void Socket::reset_on_close() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

int Socket::descriptor() const {
  int number = -1;
  uv_fileno(handle_->base(), &number);
  return number;
}

void Socket::on_turn_end() {
  flush();
  resume();
}

void Socket::on_tick() {
  if (!std::exchange(used_since_tick_, false)) {
    if (input().empty() && waiter_ && input_.capacity() > idle_buffer_bytes) {
      std::string().swap(input_);
      consumed_ = 0;
    }
    if (output_.empty() && output_.capacity() > idle_buffer_bytes) output_.shrink_to_fit();
    if (handle_->writing.empty()) handle_->writing.shrink_to_fit();
  }
  const std::size_t unwritten = uv_stream_get_write_queue_size(handle_->stream());
  if (std::exchange(unwritten_at_tick_, unwritten) != unwritten || unwritten == 0) {
    progressed_ = loop_.now();
  } else if (loop_.now() - progressed_ > limits::stall_timeout) {
    fail(UV_ETIMEDOUT);
    resume();
  }
}

void Socket::on_open(int status) {
  if (status != 0) fail(status);
  open_ = true;
  adjust_reading();
  loop_.at_turn_end(*this);
}

void Socket::on_read(ssize_t size, const char* bytes) {
  if (size == 0) return;
  if (size > 0) {
    input_.erase(0, std::exchange(consumed_, 0));
    input_.append(bytes, size);
    used_since_tick_ = true;
  } else if (size == UV_EOF) {
    ended_ = true;
  } else {
    fail(static_cast<int>(size));
  }
  adjust_reading();
  resume();
}

void Socket::on_written(int status) {
  handle_->writing.clear();
  unwritten_at_tick_ = 0;
  if (status != 0) fail(status);
  loop_.at_turn_end(*this);
}

void Socket::flush() {
  if (failure_ != nullptr) output_.clear();
  if (!open_ || output_.empty() || !handle_->writing.empty()) return;
  used_since_tick_ = true;
  uv_buf_t buffer = buffer_of(output_, 0);
  const int written = uv_try_write(handle_->stream(), &buffer, 1);
  if (written < 0 && written != UV_EAGAIN) return fail(written);
  if (std::cmp_equal(written, output_.size())) return output_.clear();

  handle_->writing.swap(output_);
  buffer = buffer_of(handle_->writing, std::max(written, 0));
  const int status = uv_write(&handle_->write, handle_->stream(), &buffer, 1, [](uv_write_t* request, int result) {
    if (Socket* socket = Handle::socket_of(request->handle)) socket->on_written(result);
  });
  if (status != 0) on_written(status);
}

void Socket::adjust_reading() {
  const bool should_read = open_ && !ended_ && input().size() < wanted_;
  if (std::exchange(reading_, should_read) == should_read) return;
  if (!should_read) {
    uv_read_stop(handle_->stream());
    return;
  }
  const auto lend_buffer = [](uv_handle_t* handle, std::size_t, uv_buf_t* buffer) {
    const std::span<char> space = Handle::socket_of(handle)->loop_.read_buffer();
    *buffer = {space.data(), space.size()};
  };
  const int status =
      uv_read_start(handle_->stream(), lend_buffer, [](uv_stream_t* stream, ssize_t size, const uv_buf_t* buffer) {
        Handle::socket_of(stream)->on_read(size, buffer->base);
      });
  if (status != 0) {
    fail(status);
    loop_.at_turn_end(*this);
  }
}

void Socket::fail(int status) {
  if (failure_ == nullptr) failure_ = uv_strerror(status);
  ended_ = true;
  output_.clear();
}

// The task may destroy this socket, so nothing may follow.
void Socket::resume() {
  if (const auto task = std::exchange(waiter_, nullptr)) task.resume();
}

}  // namespace dendro
