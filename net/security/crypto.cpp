#include "net/security/crypto.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <system_error>
#include <vector>

#include "base/invariant.h"

namespace dendro {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

}  // namespace

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  INVARIANT(RAND_bytes(random.data(), static_cast<int>(bytes)) == 1);
  return fmt::format("{:02x}", fmt::join(random, ""));
}

std::string sha256(std::string_view bytes) {
  Digest digest{};
  INVARIANT(SHA256(bytes_of(bytes), bytes.size(), digest.data()) != nullptr);
  return {digest.begin(), digest.end()};
}

std::string hmac_hex(std::string_view key, std::string_view message) {
  Digest digest{};
  INVARIANT(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(message), message.size(),
                 digest.data(), nullptr) != nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool equal_secrets(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

std::string openssl_message() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::system_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "OpenSSL gave no reason";
}

}  // namespace dendro
