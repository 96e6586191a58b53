#include "storage/record/patterns.h"

#include <re2/re2.h>

#include <unordered_map>

namespace dendro {
namespace {

constexpr std::size_t patterns_kept = 256;
constexpr std::int64_t pattern_memory_bytes = 512 << 10;

const RE2& compiled(const std::string& pattern) {
  thread_local std::unordered_map<std::string, RE2> kept;
  if (const auto found = kept.find(pattern); found != kept.end()) return found->second;
  // By the newcomer's hash, as any fixed order would have a cycle of many patterns miss every time.
  if (kept.size() == patterns_kept)
    kept.erase(std::next(kept.begin(), static_cast<int>(kept.bucket(pattern) % patterns_kept)));
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(pattern_memory_bytes);
  return kept.try_emplace(pattern, pattern, options).first->second;
}

}  // namespace

Status check_pattern(const std::string& pattern) {
  const RE2& expression = compiled(pattern);
  return expression.ok() ? Status(ok) : error(Errc::invalid, "{}", expression.error());
}

bool matches_whole(const std::string& pattern, std::string_view text) {
  return RE2::FullMatch({text.data(), text.size()}, compiled(pattern));
}

std::string pattern_for_word(std::string_view word) {
  return "(?is).*" + RE2::QuoteMeta({word.data(), word.size()}) + ".*";
}

}  // namespace dendro
