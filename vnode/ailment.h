#pragma once

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace dendro {

// Why a node that is up is passed over.
enum class Ailment : std::uint8_t { none, full_disk, rebuilding, failing_disk, slow_link, slow_reads, slow_syncs };

inline constexpr std::array<std::string_view, 7> ailment_names{"",          "full_disk",  "rebuilding", "failing_disk",
                                                               "slow_link", "slow_reads", "slow_syncs"};

inline std::string_view name_of(Ailment ailment) { return ailment_names.at(static_cast<std::size_t>(ailment)); }

// To follow the node's name.
inline std::string_view describe(Ailment ailment) {
  constexpr std::array<std::string_view, 7> texts{"is well",
                                                  "has a disk that is nearly full",
                                                  "is getting back what its disk lost",
                                                  "has a disk that fails to write",
                                                  "is slow to answer over the network",
                                                  "has a disk that is slow to read, or hangs",
                                                  "has a disk that is slow to sync, or hangs"};
  return texts.at(static_cast<std::size_t>(ailment));
}

struct Diagnosis {
  Ailment ailment = Ailment::none;
  bool stalled = false;  // It gets so little done that background work does not wait for it either.
  bool operator==(const Diagnosis&) const = default;

  // If not, it answers at once, if only to refuse.
  bool keeps_waiting() const { return ailment >= Ailment::slow_link; }
  // It may be removed, as a dead node may.
  bool as_good_as_dead() const { return stalled || keeps_waiting(); }
};

// A clock that is further than this from the cluster's time is reported.
inline constexpr std::chrono::seconds skew_reported{2};

// Such as "86400 s ahead of the cluster's time".
inline std::string describe_skew(std::chrono::nanoseconds skew) {
  return fmt::format("{} s {} the cluster's time",
                     std::chrono::round<std::chrono::seconds>(std::chrono::abs(skew)).count(),
                     skew.count() > 0 ? "ahead of" : "behind");
}

}  // namespace dendro
