// The short way from line protocol to deliveries, for batches that have few readings of each of many series.
#pragma once

#include <string_view>
#include <vector>

#include "http/formats/input/read_options.h"
#include "http/formats/input/shipment.h"

namespace dendro {

struct LiveBlock {
  std::vector<Shipment> shipments;
  IngestReport report;  // What the text alone showed.
  std::uint64_t lines = 0;
};

// `text` is whole points. The same text always gives the same shipments.
LiveBlock read_live_block(std::string_view text, std::uint64_t first_line, const ReadOptions& options);

}  // namespace dendro
