#include "net/runtime/socket.h"

#include "base/limits_http.h"

namespace dendro {
namespace {

constexpr std::size_t idle_buffer_bytes = 4 * limits::kib;
constexpr std::size_t tls_handshake_bytes = 48 * limits::kib;  // About what OpenSSL holds during one.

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

Socket::Socket(EventLoop& loop, Descriptor connected, const TlsServer* tls) : Socket(loop) {
  tls_offer_ = tls;
  const int status = uv_tcp_open(&handle_->tcp, connected.get());
  if (status == 0) connected.release();
  on_open(status);
}

Socket::Socket(EventLoop& loop, const SocketAddress& address, std::unique_ptr<TlsSession> tls) : Socket(loop) {
  tls_ = std::move(tls);
  if (tls_) take({});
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

std::size_t Socket::unsent() const { return output_.size() + sealed_.size() + handle_->writing.size(); }

std::size_t Socket::held_bytes() const {
  return input_.capacity() + output_.capacity() + sealed_.capacity() + handle_->writing.capacity() + handshake_bytes_;
}

std::string Socket::remote_host() const {
  SocketAddress address{.size = sizeof address.storage};
  const bool known = getpeername(descriptor(), reinterpret_cast<sockaddr*>(&address.storage), &address.size) == 0;
  return known ? address.endpoint().host : "";
}

Socket::Change Socket::wait(Duration deadline, std::size_t wanted) {
  INVARIANT(!waiter_);
  wanted_ = wanted;
  adjust_reading();
  loop_.set_deadline(*this, deadline);
  return {{}, waiter_};
}

void Socket::end_output() {
  if (tls_ && tls_->established() && failure_.empty()) {
    tls_->end(sealed_);
    flush();
  }
  shutdown(descriptor(), SHUT_WR);
}

void Socket::give_up(std::string_view reason) {
  consumed_ = input_.size();
  if (unsent() > 0) reset_on_close(true);  // Or the kernel would go on holding its part.
  fail(reason);
  adjust_reading();
  loop_.at_turn_end(*this);
}

void Socket::reset_on_close(bool reset) {
  const linger at_once{.l_onoff = reset ? 1 : 0, .l_linger = 0};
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
    if (sealed_.empty()) sealed_.shrink_to_fit();
    if (handle_->writing.empty()) handle_->writing.shrink_to_fit();
  }
  const std::size_t unwritten = uv_stream_get_write_queue_size(handle_->stream());
  if (std::exchange(unwritten_at_tick_, unwritten) != unwritten || unwritten == 0) {
    progressed_ = loop_.now();
  } else if (loop_.now() - progressed_ > limits::stall_timeout) {
    give_up(fmt::format("it took nothing for {} s", limits::stall_timeout.count()));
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
    take({bytes, static_cast<std::size_t>(size)});
    used_since_tick_ = true;
  } else if (size == UV_EOF) {
    ended_ = true;
  } else {
    fail(static_cast<int>(size));
  }
  adjust_reading();
  resume();
}

void Socket::take(std::string_view arrived) {
  constexpr char tls_handshake = 22;
  if (const TlsServer* offer = std::exchange(tls_offer_, nullptr);
      offer != nullptr && arrived.front() == tls_handshake) {
    tls_ = offer->accept();
  }
  if (!tls_) {
    input_.append(arrived);
    return;
  }
  const Status received = tls_->receive(arrived, input_, sealed_);
  handshake_bytes_ = tls_->established() ? 0 : std::max(handshake_bytes_, tls_handshake_bytes) + arrived.size();
  ended_ = ended_ || tls_->ended();
  if (!received) {
    output_.clear();
    flush();  // The alert, which tells the other side why.
    fail(received.error().message);
  } else if (!sealed_.empty() || !output_.empty()) {
    loop_.at_turn_end(*this);
  }
}

void Socket::on_written(int status) {
  handle_->writing.clear();
  unwritten_at_tick_ = 0;
  if (status != 0) fail(status);
  loop_.at_turn_end(*this);
}

void Socket::flush() {
  if (!failure_.empty()) output_.clear();
  if (!open_ || !failure_.empty() || !handle_->writing.empty()) return;
  if (tls_ && !output_.empty() && tls_->established()) {
    if (const Status sealed = tls_->send(output_, sealed_); !sealed) return fail(sealed.error().message);
    output_.clear();
    if (output_.capacity() > limits::unsent_bytes) output_.shrink_to_fit();
  }
  std::string& wire = tls_ ? sealed_ : output_;
  if (wire.empty()) return;
  used_since_tick_ = true;
  uv_buf_t buffer = buffer_of(wire, 0);
  const int written = uv_try_write(handle_->stream(), &buffer, 1);
  if (written < 0 && written != UV_EAGAIN) return fail(written);
  if (std::cmp_equal(written, wire.size())) return wire.clear();

  handle_->writing.swap(wire);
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

void Socket::fail(std::string_view reason) {
  if (failure_.empty()) failure_ = reason;
  ended_ = true;
  output_.clear();
  sealed_.clear();
}

// The task may destroy this socket, so nothing may follow.
void Socket::resume() {
  if (const auto task = std::exchange(waiter_, nullptr)) task.resume();
}

}  // namespace dendro
