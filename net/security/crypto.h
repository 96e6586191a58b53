// What tokens and the proof between nodes need of OpenSSL. Any thread may call.
#pragma once

#include <string>
#include <string_view>

namespace dendro {

// That many unpredictable bytes, as twice as many digits.
std::string random_hex(std::size_t bytes);
std::string sha256(std::string_view bytes);
// HMAC-SHA-256, in hexadecimal.
std::string hmac_hex(std::string_view key, std::string_view message);
// Takes the same time wherever they differ.
bool equal_secrets(std::string_view left, std::string_view right);

// Why the last call into OpenSSL on this thread failed. Forgets it.
std::string openssl_message();

}  // namespace dendro
