#include "net/security/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "net/security/crypto.h"

namespace dendro {
namespace {

TlsSession::Buffers& buffers_of(BIO* bio) { return *static_cast<TlsSession::Buffers*>(BIO_get_data(bio)); }

// OpenSSL's memory BIO would copy every byte once more, and keep its largest size.
const BIO_METHOD* buffer_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "buffers");
    BIO_meth_set_write(made, [](BIO* bio, const char* bytes, int size) {
      buffers_of(bio).wire->append(bytes, size);
      return size;
    });
    BIO_meth_set_read(made, [](BIO* bio, char* bytes, int size) {
      std::string_view& arrived = buffers_of(bio).arrived;
      BIO_clear_retry_flags(bio);
      if (arrived.empty()) {
        BIO_set_retry_read(bio);
        return -1;
      }
      const std::size_t count = arrived.copy(bytes, size);
      arrived.remove_prefix(count);
      return static_cast<int>(count);
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

std::shared_ptr<SSL_CTX> new_context(const SSL_METHOD* method) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(method), SSL_CTX_free);
  INVARIANT(context != nullptr);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context.get(), "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);  // So that an idle connection holds little.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

}  // namespace

TlsSession::TlsSession(std::shared_ptr<SSL_CTX> context)
    : context_(std::move(context)), session_(SSL_new(context_.get())) {
  BIO* const bio = BIO_new(buffer_method());
  INVARIANT(session_ != nullptr && bio != nullptr);
  BIO_set_data(bio, &buffers_);
  BIO_set_init(bio, 1);
  SSL_set_bio(session_, bio, bio);
}

TlsSession::~TlsSession() { SSL_free(session_); }

Status TlsSession::receive(std::string_view arrived, std::string& plain, std::string& wire) {
  buffers_ = {arrived, &wire};
  thread_local std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  int size = 0;
  while ((size = SSL_read(session_, record.data(), record.size())) > 0) {
    plain.append(record.data(), size);
    if (buffers_.arrived.empty()) return ok;
  }
  const int cause = SSL_get_error(session_, size);
  if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_ZERO_RETURN) return ok;
  return failure();
}

bool TlsSession::established() const { return SSL_is_init_finished(session_) == 1; }

bool TlsSession::ended() const { return (SSL_get_shutdown(session_) & SSL_RECEIVED_SHUTDOWN) != 0; }

Status TlsSession::send(std::string_view plain, std::string& wire) {
  buffers_ = {{}, &wire};
  std::size_t written = 0;
  if (plain.empty() || SSL_write_ex(session_, plain.data(), plain.size(), &written) == 1) return ok;
  return failure();
}

void TlsSession::end(std::string& wire) {
  buffers_ = {{}, &wire};
  if (SSL_shutdown(session_) < 0) ERR_clear_error();
}

// The channel binding of RFC 9266.
std::string TlsSession::binding() const {
  constexpr std::string_view label = "EXPORTER-Channel-Binding";
  std::array<unsigned char, 32> bytes{};
  INVARIANT(
      SSL_export_keying_material(session_, bytes.data(), bytes.size(), label.data(), label.size(), nullptr, 0, 0) == 1);
  return {bytes.begin(), bytes.end()};
}

Error TlsSession::failure() {
  const int reason = ERR_GET_REASON(ERR_peek_error());
  const std::string message = openssl_message();
  disagreed_ = reason == SSL_R_CERTIFICATE_VERIFY_FAILED || reason == SSL_R_WRONG_VERSION_NUMBER;
  if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    return error(Errc::forbidden, "its certificate is not trusted: {}",
                 X509_verify_cert_error_string(SSL_get_verify_result(session_)));
  }
  if (reason == SSL_R_WRONG_VERSION_NUMBER) return error(Errc::invalid, "it does not speak TLS");
  return error(Errc::unavailable, "TLS failed: {}", message);
}

Result<std::unique_ptr<TlsServer>> TlsServer::load(TlsFiles files) {
  std::unique_ptr<TlsServer> server(new TlsServer(std::move(files)));
  TRY(server->reload());
  return server;
}

Result<bool> TlsServer::reload() {
  const auto fresh = new_context(TLS_server_method());
  SSL_CTX_set_default_passwd_cb(fresh.get(), [](char*, int, int, void*) { return -1; });  // Nobody is there to ask.
  if (SSL_CTX_use_certificate_chain_file(fresh.get(), files_.certificate.c_str()) != 1) {
    return error(Errc::invalid, "cannot read a PEM certificate from {}: {}", files_.certificate, openssl_message());
  }
  if (SSL_CTX_use_PrivateKey_file(fresh.get(), files_.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(fresh.get()) != 1) {
    return error(Errc::invalid, "cannot use {}, which must be the certificate's key, as PEM with no passphrase: {}",
                 files_.key, openssl_message());
  }
  const std::lock_guard lock(mutex_);
  const auto before = std::exchange(context_, fresh);
  return !before || X509_cmp(SSL_CTX_get0_certificate(before.get()), SSL_CTX_get0_certificate(fresh.get())) != 0;
}

std::shared_ptr<SSL_CTX> TlsServer::context() const {
  const std::lock_guard lock(mutex_);
  return context_;
}

std::unique_ptr<TlsSession> TlsServer::accept() const {
  auto accepted = std::make_unique<TlsSession>(context());
  SSL_set_accept_state(accepted->session_);
  return accepted;
}

std::int64_t TlsServer::expiry() const {
  std::tm time{};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(context().get())), &time);
  return timegm(&time);
}

Result<TlsClient> TlsClient::trusting(const std::string& file) {
  auto context = new_context(TLS_client_method());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  const int loaded = file.empty() ? SSL_CTX_set_default_verify_paths(context.get())
                                  : SSL_CTX_load_verify_locations(context.get(), file.c_str(), nullptr);
  if (loaded != 1) return error(Errc::invalid, "cannot read PEM certificates from {}: {}", file, openssl_message());
  return TlsClient(std::move(context));
}

TlsClient TlsClient::unverified() {
  auto context = new_context(TLS_client_method());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION);  // In which a binding is always unique.
  return TlsClient(std::move(context));
}

std::unique_ptr<TlsSession> TlsClient::connect(const std::string& host) const {
  auto connected = std::make_unique<TlsSession>(context_);
  SSL* const session = connected->session_;
  SSL_set_connect_state(session);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
    INVARIANT(SSL_set1_host(session, host.c_str()) == 1);
    SSL_set_tlsext_host_name(session, host.c_str());
    ERR_clear_error();
  }
  return connected;
}

}  // namespace dendro
