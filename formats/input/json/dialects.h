// JSON of known meaning: SenML (RFC 8428), and the uplinks of LoRaWAN network servers.
#pragma once

#include <string>

#include "formats/input/read_options.h"

namespace dendro {

// Resolves the records of one pack, in their order.
class SenmlPack {
 public:
  static bool begins_with(std::string_view record);
  // A flat record, or no text if it has no number.
  Result<std::string> resolve(std::string_view record, const ReadOptions& options);

 private:
  std::string base_name_;
  std::string base_unit_;
  Nanos base_time_ = 0;
  double base_value_ = 0;
  double base_sum_ = 0;
};

// For an uplink of The Things Stack or ChirpStack: its device, its time and its decoded payload, as one object. No text
// for their other events. Empty for any other record.
Result<std::optional<std::string>> payload_of_uplink(std::string_view record, const ReadOptions& options);

}  // namespace dendro
