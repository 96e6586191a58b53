#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/unordered_set.hpp>

#include <array>
#include <list>
#include <mutex>
#include <vector>

#include "storage/engine/engine.h"

namespace dendro {

// Recently used rows, absent ones too, in bounded memory. Any thread may call.
class RowCache {
 public:
  explicit RowCache(std::size_t capacity_bytes);

  struct Lookup {
    std::optional<Row> row;
    std::uint64_t ticket = 0;  // For fill(), after a miss.
  };
  Lookup find(std::string_view key);
  // Keeps a row that was read from the disk after find(), unless a commit may have changed it since.
  void fill(std::string_view key, const Row& row, std::uint64_t ticket);
  // For each committed change, in their order, once the disk shows it.
  // Unless it is `worth_keeping`, a row that is not here stays out.
  void update(std::string_view key, const Row& row, bool worth_keeping = true);
  void clear();

 private:
  struct Entry : boost::intrusive::unordered_set_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
    std::uint64_t hash = 0;
    boost::container::small_vector<char, 48> key;  // Inline, which saves a lookup a miss of the processor's cache.
    std::optional<Row> row;                        // Empty if it has grown too large to keep.
    bool used = false;                             // Since the eviction hand last passed.

    std::size_t bytes() const;
    friend std::size_t hash_value(const Entry& entry) { return entry.hash; }
    bool operator==(const Entry& other) const { return key == other.key; }
  };
  using Index = boost::intrusive::unordered_set<Entry, boost::intrusive::power_2_buckets<true>>;

  struct Stripe {
    static constexpr std::size_t bucket_count = 4096;
    std::mutex mutex;
    std::list<Entry> entries;  // The next to be evicted first.
    std::vector<Index::bucket_type> buckets{bucket_count};
    Index index{Index::bucket_traits(buckets.data(), bucket_count)};
    std::size_t bytes = 0;
    std::uint64_t changes = 0;

    Entry* find(std::string_view key, std::uint64_t hash);
  };

  Stripe& stripe_of(std::uint64_t hash) { return stripes_[(hash >> 32U) % stripes_.size()]; }
  void store(Stripe& stripe, std::string_view key, std::uint64_t hash, const Row& row) const;

  std::array<Stripe, 64> stripes_;
  std::size_t stripe_bytes_;
};

}  // namespace dendro
