#include "storage/engine/head_filter.h"

#include "base/hash.h"
#include "base/limits.h"

namespace dendro {
namespace {

std::uint64_t bits_of(std::uint64_t hash) {
  std::uint64_t bits = 0;
  for (unsigned shift = 32; shift < 62; shift += 6) bits |= std::uint64_t{1} << (hash >> shift & 63U);
  return bits;
}

}  // namespace

// In slices, as a cursor keeps the database from being reopened.
void HeadFilter::learn(Engine& engine, const std::stop_token& stop) {
  for (std::string next(1, head_row_prefix); !stop.stop_requested() && !complete_;) {
    const auto rows = engine.cursor(Walk::once);
    rows->seek(next);
    const auto on_head = [&] { return rows->valid() && rows->key().starts_with(head_row_prefix); };
    for (std::size_t left = limits::page_steps; left > 0 && on_head(); --left) {
      add(rows->key());
      rows->next();
    }
    if (!rows->status()) return;
    complete_ = !on_head();
    if (!complete_) next = rows->key();
  }
}

void HeadFilter::add(std::string_view key) {
  if (!key.starts_with(head_row_prefix)) return;
  const std::uint64_t hash = hash64(key);
  words_[hash % word_count].fetch_or(bits_of(hash));
}

bool HeadFilter::rules_out(std::string_view key) const {
  if (!complete_ || !key.starts_with(head_row_prefix)) return false;
  const std::uint64_t hash = hash64(key);
  return (~words_[hash % word_count].load() & bits_of(hash)) != 0;
}

}  // namespace dendro
