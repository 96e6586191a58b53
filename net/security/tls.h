// TLS on buffers, so that a loop's sockets and the blocking client share it.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/result.h"

struct ssl_ctx_st;
struct ssl_st;

namespace dendro {

// One side of one connection. After a failure it is of no more use.
class TlsSession {
 public:
  explicit TlsSession(std::shared_ptr<ssl_ctx_st> context);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  ~TlsSession();

  // Takes all that has arrived, which may be nothing. Appends what it holds to `plain`, and what must be sent in
  // answer to `wire`. A client's first call starts the handshake.
  Status receive(std::string_view arrived, std::string& plain, std::string& wire);
  bool established() const;
  // True once the other side has said that it sends no more.
  bool ended() const;
  // True if it failed because the other side has no TLS, or a certificate that is not trusted.
  bool disagreed() const { return disagreed_; }
  // These require established(), and append to `wire`.
  Status send(std::string_view plain, std::string& wire);
  void end(std::string& wire);
  // Bytes that only the two ends of this session know. Anyone in the middle has other ones with each.
  std::string binding() const;

  // What OpenSSL reads from and writes to during a call.
  struct Buffers {
    std::string_view arrived;
    std::string* wire = nullptr;
  };

 private:
  friend class TlsServer;
  friend class TlsClient;

  Error failure();

  // OpenSSL counts its own references, but the thread sanitizer sees only this one keep a replaced certificate alive.
  std::shared_ptr<ssl_ctx_st> context_;
  ssl_st* session_;
  Buffers buffers_;
  bool disagreed_ = false;
};

struct TlsFiles {
  std::string certificate;  // With its chain.
  std::string key;
};

// Accepts connections. Any thread may use it.
class TlsServer {
 public:
  static Result<std::unique_ptr<TlsServer>> load(TlsFiles files);
  // Reads the files again, for connections to come. False if the certificate is the same. A failure changes nothing.
  Result<bool> reload();
  std::unique_ptr<TlsSession> accept() const;
  // When the certificate runs out, in seconds since 1970.
  std::int64_t expiry() const;

 private:
  explicit TlsServer(TlsFiles files) : files_(std::move(files)) {}
  std::shared_ptr<ssl_ctx_st> context() const;

  TlsFiles files_;
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> context_;
};

// Opens connections. Any thread may use it, and copies are cheap.
class TlsClient {
 public:
  // Accepts a certificate for the host from an authority in `file`, or from one of the system's if that is empty.
  static Result<TlsClient> trusting(const std::string& file);
  // Accepts any certificate. The caller must authenticate the other side itself, over TlsSession::binding().
  static TlsClient unverified();
  std::unique_ptr<TlsSession> connect(const std::string& host) const;

 private:
  explicit TlsClient(std::shared_ptr<ssl_ctx_st> context) : context_(std::move(context)) {}

  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace dendro
