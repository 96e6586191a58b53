#pragma once

#include <functional>
#include <span>

#include "formats/input/archive/zip.h"
#include "formats/input/reader.h"

namespace dendro {

// What a ByteSource may return in place of a count: all that has come so far is then shipped.
inline constexpr std::size_t source_pauses = SIZE_MAX;
// May block, which holds the reading back.
using ShipmentSink = std::function<Status(Shipment)>;

// Runs the reader on that many threads, of which the caller's is one. The source and the sink are each called from
// one thread at a time, in order. Stops at the first failure of either.
Result<IngestReport> read_on_threads(SensorReader& reader, std::size_t threads, const ByteSource& source,
                                     const ShipmentSink& sink);

}  // namespace dendro
