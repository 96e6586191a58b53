#include "formats/input/bytes/decoder.h"

#include <array>
#include <cerrno>
#include <cstdint>

namespace dendro {

std::optional<Decoder> Decoder::open(const std::string& from, const std::string& to) {
  if (from.empty() || to.empty()) return std::nullopt;  // To iconv, that is the machine's own.
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  return Decoder(converter);
}

bool Decoder::decode(std::string_view bytes, std::string& out) {
  undecoded_.append(bytes);
  char* next = undecoded_.data();
  std::size_t left = undecoded_.size();
  int failure = E2BIG;
  while (failure == E2BIG) {
    std::array<char, 16'384> text{};
    char* end = text.data();
    std::size_t room = text.size();
    failure = iconv(converter_.get(), &next, &left, &end, &room) == SIZE_MAX ? errno : 0;
    out.append(text.data(), end);
  }
  undecoded_.erase(0, undecoded_.size() - left);
  return failure != EILSEQ;
}

}  // namespace dendro
