#include "storage/sensor/single_reading.h"

#include "storage/sensor/chunk.h"
#include "storage/sensor/day.h"

namespace dendro {

std::string SingleCopy::in_full() const {
  const std::string chunk = pack_single_reading(reading.time, reading.value);
  const std::string part = encode(PackedRun{{{1, {generation, 0}}}, chunk});
  return encode_tagged(Kind::sensor_day, DayCopy{{generation, 0, {}, {}}, {part}});
}

}  // namespace dendro
