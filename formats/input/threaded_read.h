#pragma once

#include <functional>
#include <span>

#include "formats/input/reader.h"

namespace dendro {

// Reads some bytes into the buffer, and returns how many: none only at the end.
using ByteSource = std::function<Result<std::size_t>(std::span<char> buffer)>;
// May block, which holds the reading back.
using ShipmentSink = std::function<Status(Shipment)>;

// Runs the reader on that many threads, of which the caller's is one. The source and the sink are each called from
// one thread at a time, in order. Stops at the first failure of either.
Result<IngestReport> read_on_threads(SensorReader& reader, std::size_t threads, const ByteSource& source,
                                     const ShipmentSink& sink);

}  // namespace dendro
