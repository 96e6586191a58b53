#pragma once

#include <cctz/time_zone.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "storage/sensor/readings.h"

namespace dendro {

// Turns local times into instants. It remembers the last day, so give each thread a copy.
class Zone {
 public:
  // The instants at which the local clock shows some time.
  struct Instants {
    Nanos first = 0;
    Nanos repeat_after = 0;  // Positive if the clock went back over this time, and negative if it skipped it.
  };

  // A name from the time zone database, or an offset as parse_offset reads it. Never the machine's own zone.
  static std::optional<Zone> named(std::string_view name);
  const std::string& name() const { return name_; }

  // The name under which cctz knows its rules. Empty for UTC.
  std::string rules_name() const;

  // `local` is counted as if the zone were UTC, and is at most a day outside all_time.
  Instants find(Nanos local) { return steady_.contains(local) ? Instants{local - offset_, 0} : look_up(local); }

 private:
  Zone(std::string_view name, cctz::time_zone rules) : name_(name), rules_(rules) {}
  Instants look_up(Nanos local);

  std::string name_;
  cctz::time_zone rules_;
  TimeSpan steady_;  // Local times that all have this offset.
  Nanos offset_ = 0;
};

inline constexpr std::string_view zone_forms = "a zone such as UTC or Europe/Berlin, or an offset such as +01:00";

}  // namespace dendro
