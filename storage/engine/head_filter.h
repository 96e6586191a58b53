#pragma once

#include <atomic>
#include <stop_token>

#include "storage/engine/engine.h"

namespace dendro {

// Tells most heads that were never stored without asking LevelDB, which compacts a table that lookups keep passing
// through even if its own filter turns them away. To ask it about each new key doubles the time of a load.
//
// It is a Bloom filter of 8 MiB, which rules out 99% at four million heads, and ever fewer beyond. Any thread may call.
class HeadFilter {
 public:
  // Adds the heads that are stored. It rules nothing out until this has succeeded.
  void learn(Engine& engine, const std::stop_token& stop);
  // For each row, before it is written.
  void add(std::string_view key);
  bool rules_out(std::string_view key) const;

 private:
  static constexpr std::size_t word_count = std::size_t{1} << 20U;

  std::vector<std::atomic<std::uint64_t>> words_ = std::vector<std::atomic<std::uint64_t>>(word_count);
  std::atomic<bool> complete_ = false;
};

}  // namespace dendro
