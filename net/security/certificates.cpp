#include "net/security/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <chrono>
#include <memory>

#include "base/text.h"
#include "net/security/crypto.h"

namespace dendro {
namespace {

template <auto Free, class T>
auto owned(T* object) {
  return std::unique_ptr<T, decltype(Free)>(object, Free);
}

using Extensions = std::vector<std::pair<int, std::string>>;

template <class Write>
std::string pem(Write write) {
  const auto memory = owned<BIO_free>(BIO_new(BIO_s_mem()));
  INVARIANT(write(memory.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

// It signs itself if there is no issuer.
Identity certify(const std::string& name, int days, const Extensions& extensions, X509* issuer, EVP_PKEY* issuer_key) {
  const auto key = owned<EVP_PKEY_free>(EVP_EC_gen("P-256"));
  const auto made = owned<X509_free>(X509_new());
  const auto serial = owned<BN_free>(BN_new());
  X509* const certificate = made.get();
  INVARIANT(key && made && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1);
  if (issuer == nullptr) std::tie(issuer, issuer_key) = std::pair(certificate, key.get());

  X509_set_version(certificate, X509_VERSION_3);
  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate));
  // It begins early, for clocks that are behind. Clients count that time toward `days`, and both end seconds too.
  const std::chrono::hours early(std::min(days, 24));
  std::time_t begin = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now() - early);
  X509_time_adj_ex(X509_getm_notBefore(certificate), 0, 0, &begin);
  X509_time_adj_ex(X509_getm_notAfter(certificate), days, -1, &begin);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
  X509_set_pubkey(certificate, key.get());
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const auto extension = owned<X509_EXTENSION_free>(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    INVARIANT(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  INVARIANT(X509_sign(certificate, issuer_key, EVP_sha256()) > 0);
  return {pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }), pem([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

Result<std::string> alternative_name(const std::string& host) {
  if (owned<ASN1_OCTET_STRING_free>(a2i_IPADDRESS(host.c_str()))) return "IP:" + host;
  ERR_clear_error();
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._";
  if (host.empty() || host.starts_with('.') || host.find_first_not_of(letters) != std::string::npos) {
    return error(Errc::invalid, "{} is neither a host name nor an IP address; give it without a port", in_quotes(host));
  }
  return "DNS:" + host;
}

}  // namespace

Identity new_authority() {
  constexpr int days = 20 * 365;
  const Extensions extensions{{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                              {NID_key_usage, "critical,keyCertSign,cRLSign"},
                              {NID_subject_key_identifier, "hash"}};
  return certify("Dendro cluster " + random_hex(4), days, extensions, nullptr, nullptr);
}

Result<Identity> issue_certificate(const Identity& authority, const std::vector<std::string>& hosts, int days) {
  std::string names;
  for (const std::string& host : hosts) {
    TRY_ASSIGN(const std::string name, alternative_name(host));
    names += (names.empty() ? "" : ",") + name;
  }
  const auto reader = [](const std::string& text) {
    return owned<BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
  };
  const auto issuer =
      owned<X509_free>(PEM_read_bio_X509(reader(authority.certificate).get(), nullptr, nullptr, nullptr));
  const auto key =
      owned<EVP_PKEY_free>(PEM_read_bio_PrivateKey(reader(authority.key).get(), nullptr, nullptr, nullptr));
  if (!issuer || !key || X509_check_private_key(issuer.get(), key.get()) != 1) {
    return error(Errc::invalid, "the authority's certificate and key cannot be used: {}", openssl_message());
  }
  const Extensions extensions{{NID_basic_constraints, "critical,CA:FALSE"},
                              {NID_key_usage, "critical,digitalSignature"},
                              {NID_ext_key_usage, "serverAuth"},
                              {NID_subject_key_identifier, "hash"},
                              {NID_authority_key_identifier, "keyid,issuer"},
                              {NID_subject_alt_name, names}};
  return certify("Dendro node", days, extensions, issuer.get(), key.get());
}

}  // namespace dendro
