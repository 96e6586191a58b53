#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace dendro::fuzz {

// Reads a fuzzer's input as choices. Past its end, all are zero or empty.
class Dice {
 public:
  Dice(const std::uint8_t* data, std::size_t size) : rest_(reinterpret_cast<const char*>(data), size) {}

  bool empty() const { return rest_.empty(); }
  std::string_view bytes(std::size_t most = SIZE_MAX) {
    const std::string_view taken = rest_.substr(0, most);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::uint64_t number(std::size_t width = 1) {
    std::uint64_t value = 0;
    for (const unsigned char byte : bytes(width)) value = value << 8U | byte;
    return value;
  }
  // Overwrites, inserts or cuts some bytes. A sound message that is spoilt reaches deeper than a random one.
  void spoil(std::string& text) {
    const std::size_t at = number(2) % (text.size() + 1);
    const std::uint64_t how = number();
    const std::string_view patch = bytes(how % 16 + 1);
    text.replace(at, how < 192 ? patch.size() : number(), patch);
  }

 private:
  std::string_view rest_;
};

}  // namespace dendro::fuzz
