#include "storage/engine/row_cache.h"

#include "base/hash.h"

namespace dendro {

RowCache::RowCache(std::size_t capacity_bytes) : stripe_bytes_(capacity_bytes / stripes_.size()) {}

std::size_t RowCache::Entry::bytes() const {
  constexpr std::size_t allocation_overhead = 112;  // List links, the row's control block and malloc's headers.
  const std::size_t spilled = key.size() > decltype(key)::static_capacity ? key.capacity() : 0;
  return sizeof(Entry) + allocation_overhead + spilled + (row && *row ? (*row)->capacity() : 0);
}

RowCache::Entry* RowCache::Stripe::find(std::string_view key, std::uint64_t hash) {
  const auto found = index.find(
      key, [&](std::string_view) { return hash; },
      [&](std::string_view, const Entry& entry) {
        return entry.hash == hash && std::string_view(entry.key.data(), entry.key.size()) == key;
      });
  return found == index.end() ? nullptr : &*found;
}

RowCache::Lookup RowCache::find(std::string_view key) {
  const std::uint64_t hash = hash64(key);
  Stripe& stripe = stripe_of(hash);
  const std::lock_guard lock(stripe.mutex);
  Entry* entry = stripe.find(key, hash);
  if (entry == nullptr) return {std::nullopt, stripe.changes};
  entry->used = true;
  return {entry->row, stripe.changes};
}

void RowCache::fill(std::string_view key, const Row& row, std::uint64_t ticket) {
  const std::uint64_t hash = hash64(key);
  Stripe& stripe = stripe_of(hash);
  const std::lock_guard lock(stripe.mutex);
  if (stripe.changes == ticket) store(stripe, key, hash, row);
}

void RowCache::update(std::string_view key, const Row& row, bool worth_keeping) {
  const std::uint64_t hash = hash64(key);
  Stripe& stripe = stripe_of(hash);
  const std::lock_guard lock(stripe.mutex);
  ++stripe.changes;
  if (worth_keeping || stripe.find(key, hash) != nullptr) store(stripe, key, hash, row);
}

void RowCache::clear() {
  for (Stripe& stripe : stripes_) {
    const std::lock_guard lock(stripe.mutex);
    ++stripe.changes;
    stripe.index.clear();
    stripe.entries.clear();
    stripe.bytes = 0;
  }
}

// Evicts by second chance, so that a hit writes one flag and moves nothing.
void RowCache::store(Stripe& stripe, std::string_view key, std::uint64_t hash, const Row& row) const {
  const bool fits = !row || row->capacity() <= stripe_bytes_ / 16;
  Entry* entry = stripe.find(key, hash);
  if (entry != nullptr) {
    stripe.bytes -= entry->bytes();
  } else if (fits) {
    entry = &stripe.entries.emplace_back();
    entry->hash = hash;
    entry->key.assign(key.begin(), key.end());
    stripe.index.insert(*entry);
  } else {
    return;
  }
  entry->row = fits ? std::optional(row) : std::nullopt;
  stripe.bytes += entry->bytes();

  while (stripe.bytes > stripe_bytes_) {
    Entry& oldest = stripe.entries.front();
    if (std::exchange(oldest.used, false)) {
      stripe.entries.splice(stripe.entries.end(), stripe.entries, stripe.entries.begin());
    } else {
      stripe.bytes -= oldest.bytes();
      stripe.index.erase(stripe.index.iterator_to(oldest));
      stripe.entries.pop_front();
    }
  }
}

}  // namespace dendro
