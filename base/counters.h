// What a process counts, for /metrics and /stats. Counting takes a few nanoseconds, from any thread. Nothing may decide
// by these figures, because the simulator's nodes share them.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

namespace dendro {

namespace counters_detail {

// Threads take different stripes, so that they seldom share a cache line.
inline constexpr std::size_t stripes = 8;
std::size_t stripe();

}  // namespace counters_detail

// Define one at namespace scope, anywhere, and /metrics shows it. `name` is Prometheus's: "dendro_..._total".
class Counter {
 public:
  Counter(std::string_view name, std::string_view help);
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;

  void add(std::uint64_t amount = 1) {
    cells_[counters_detail::stripe()].value.fetch_add(amount, std::memory_order_relaxed);
  }
  std::uint64_t value() const;
  std::string_view name() const { return name_; }
  std::string_view help() const { return help_; }
  static const std::vector<const Counter*>& all();

 private:
  struct alignas(64) Cell {
    std::atomic<std::uint64_t> value = 0;
  };
  std::array<Cell, counters_detail::stripes> cells_;
  std::string_view name_;
  std::string_view help_;
};

// Durations since the process began, counted by their size.
class Histogram {
 public:
  static constexpr std::array<std::uint64_t, 17> bounds_us{
      100,     250,     500,     1'000,     2'500,     5'000,     10'000,     25'000,    50'000,
      100'000, 250'000, 500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 60'000'000};
  struct Totals {
    std::array<std::uint64_t, bounds_us.size() + 1> counts{};  // Up to each bound and above the one before; the rest.
    std::uint64_t count = 0;
    std::uint64_t sum_ns = 0;

    // Interpolated within its bucket. Zero if nothing was counted.
    std::uint64_t quantile_us(double quantile) const;
  };

  void observe(std::chrono::nanoseconds duration);
  Totals totals() const;

 private:
  struct alignas(64) Cell {
    std::atomic<std::uint64_t> sum_ns = 0;
    std::array<std::atomic<std::uint64_t>, bounds_us.size() + 1> counts{};
  };
  std::array<Cell, counters_detail::stripes> cells_;
};

// Those that more than one file counts or reads. counters.cpp says what each means.
namespace counters {

extern Counter read_quorum_failures;
extern Counter write_quorum_failures;
extern Counter read_repairs;
extern Counter repaired_bytes;
extern Counter hinted_writes;
extern Counter handed_off_keys;
extern Counter transferred_bytes;
extern Counter readings_stored;

}  // namespace counters
}  // namespace dendro
